/* What the rest of the kernel needs of terminals. None of it sleeps. */
#pragma once

#include "kernel/fs/file.h"

struct pid;
struct process;

/* The session's leader is exiting: hangs up its foreground group, and frees its terminal. */
void tty_session_ended(struct pid *session);
/*
 * If the file is a terminal with no session, makes it the current task's controlling terminal, with
 * that task's group in the foreground. Of several, the last that is open both ways wins: shells do
 * job control on stderr.
 */
void tty_adopt(struct file *file);
/* NULL if the session has no terminal. It takes no reference. */
struct pid *tty_foreground_group(struct pid *session);
/* The device number of the process's controlling terminal, or 0. */
u32 tty_device_of(const struct process *process);

/* Puts a serial line behind /dev/console. `output` sends all the bytes before it returns. */
void tty_console_register(void (*output)(const char *bytes, size_t length));
/* Takes what has been typed there, and gives how much had room. Called only where a sleep would be
 * safe too. */
size_t tty_console_receive(const char *bytes, size_t length);

/* A file for the caller's terminal, or an error pointer. It takes over the handle either way. */
struct file *tty_open_host(u32 handle, unsigned flags);
/* As device_open. -ENXIO if the device is no terminal. */
int tty_device_open(struct file *file);
int devpts_mount(const char *path);
