/* The contract, continued: shares and their files. */
#pragma once

#define HC_FILE_OPS(OP)
