/* The limits of interprocess communication, which are Linux's defaults. */
#pragma once

/* <linux/shm.h> asks for <unistd.h> and uses none of it. This is the guard of newlib's. */
#define _UNISTD_H_ // NOLINT(bugprone-reserved-identifier)

#include <limits.h>
#include <linux/msg.h>
#include <linux/sem.h>
#include <linux/shm.h>

/* For POSIX message queues, without CAP_SYS_RESOURCE. A new queue is this large unless told. */
#define MQUEUE_MAX_QUEUES 256
#define MQUEUE_MESSAGES 10
#define MQUEUE_MESSAGE_SIZE 8192
