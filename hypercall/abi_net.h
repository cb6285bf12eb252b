/* The contract, continued: host sockets. */
#pragma once

#define HC_NET_OPS(OP)
