/*
 * What each group of operations does before the guest starts and before confinement. There is one
 * thread yet; handle_create and loop_add work. On an error these call fail().
 */
#pragma once

#include "host/config.h"

void files_prepare(const struct config *config);
void sockets_prepare(const struct config *config);
