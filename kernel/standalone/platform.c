/* The platform of a guest that firmware or a boot loader started: one program, then power-off. */
#include "kernel/base/platform.h"

#include "kernel/base/bare_machine.h"
#include "kernel/base/page.h"
#include "kernel/fs/process.h"
#include "kernel/fs/vfs.h"
#include "kernel/lib/random.h"
#include "kernel/proc/launch.h"
#include "kernel/proc/lifecycle.h"
#include "kernel/pseudo/devices.h"
#include "kernel/standalone/command_line.h"
#include "kernel/standalone/standalone.h"

#include <linux/elf.h>

#define MEGABYTE BIT(20)
#define SIGNAL_BITS 0x7f
#define SIGNAL_EXIT_BASE 128
#define DEFAULT_UMASK 022
/* What the kernel needs to start, beside its image and the module. */
#define LEAST_MEMORY (8 * MEGABYTE)

_Static_assert(COMMAND_LINE_MAX_LENGTH < BOOT_COMMAND_LINE_SIZE - 1, "a cut line is refused");

/* Linux's, in its order. A lone program takes the first. */
static const char *const default_programs[] = {"/init", "/sbin/init", "/etc/init", "/bin/init",
                                               "/bin/sh"};

static const struct boot_info *boot;
static struct command_line line;

static u64 module_size(void)
{
    return boot->module.end - boot->module.start;
}

static u64 ram_size(void)
{
    u64 size = 0;

    for (unsigned i = 0; i < boot->ram_count; i++)
        size += boot->ram[i].end - boot->ram[i].start;
    return size;
}

static void attach(struct boot_info *info)
{
    boot = info;
    kernel_command_line = boot->command_line;
    info->cpu_count = machine_discover(boot);

    const char *complaint = command_line_parse(&line, boot->command_line);
    u64 needed = boot->image_end + LEAST_MEMORY + 2 * module_size();

    if (complaint)
        platform_give_up("the command line %s", complaint);
    if (!boot->module_count)
        platform_give_up("no boot module: give a static program or a cpio archive as the initrd");
    if (boot->module_count > 1)
        platform_give_up("more than one boot module: join the archives with cat");
    if (!module_size())
        platform_give_up("boot module: it is empty");
    if (ram_size() < needed)
        platform_give_up("too little memory: this boot module needs %lu MiB, and there are %lu",
                         ALIGN_UP(needed, MEGABYTE) / MEGABYTE, ram_size() / MEGABYTE);
}

static void connect(void)
{
    machine_start();
    random_seed(boot->seed, sizeof boot->seed);
    console_start();
    log_line("version %s, %u CPU%s, %lu MiB", PICKET_VERSION, cpu_count, cpu_count > 1 ? "s" : "",
             ram_size() / MEGABYTE);
}

/* Hands over the chunks that page_init held back for the module's sake alone. */
static void release_module(void)
{
    u64 array = virtual_to_physical(page_array);
    u64 array_end = virtual_to_physical(page_at(boot->ram[boot->ram_count - 1].end));
    u64 start = MAX(ALIGN_DOWN(boot->module.start, HUGE_SIZE), boot->image_end);
    u64 end = ALIGN_UP(boot->module.end, HUGE_SIZE);

    if (array < boot->module.start)
        start = MAX(start, array_end);
    else
        end = MIN(end, array);
    for (const struct memory_range *ram = boot->ram; ram < boot->ram + boot->ram_count; ram++)
        page_add_range(MAX(start, ram->start), MIN(end, ram->end));
}

static void unpack_module(void)
{
    const void *module = physical_to_virtual(boot->module.start);

    if (module_size() >= SELFMAG && !memcmp(module, ELFMAG, SELFMAG))
        unpack_program(*line.program ? line.program : default_programs[0], module, module_size());
    else
        unpack_archives(module, module_size());
    release_module();
}

static void require(long error, const char *path)
{
    if (error)
        platform_give_up("cannot set up %s: %s", path, describe_error(error));
}

static void mount_all(void)
{
    require(pointer_error(tmpfs_mount("/", 0755)), "/");
    current->fs = fs_context_create(0);
    require(current->fs ? 0 : -ENOMEM, "/");

    struct dentry *tmp =
        path_create(AT_FDCWD, "/tmp", (struct new_node){.mode = S_IFDIR | S_ISVTX | 0777});

    require(pointer_error(tmp), "/tmp");
    dentry_put(tmp);
    unpack_module();
    require(pseudo_mount(HC_MOUNT_PROC, "/proc"), "/proc");
    require(pseudo_mount(HC_MOUNT_SYS, "/sys"), "/sys");
    require(pseudo_mount(HC_MOUNT_DEV, "/dev"), "/dev");
}

static const char *choose_program(void)
{
    if (*line.program)
        return line.program;
    for (size_t i = 0; i < ARRAY_SIZE(default_programs); i++) {
        struct dentry *found = path_lookup(AT_FDCWD, default_programs[i], 0);

        if (!pointer_error(found)) {
            dentry_put(found);
            return default_programs[i];
        }
    }
    platform_give_up("the archive has no /init, /sbin/init or /bin/sh: name a program with init=");
}

static char *append(char *to, const void *bytes, size_t size)
{
    return (char *)memcpy(to, bytes, size) + size;
}

static struct hc_launch *describe_launch(const char *program)
{
    /* Linux takes a name without a slash from the root, where the launch would search PATH. */
    const char *prefix = strchr(program, '/') ? "" : "/";
    size_t name_size = strlen(program) + 1;
    struct hc_launch *launch = kzalloc(sizeof *launch + 2 * sizeof "/" + 2 * name_size +
                                       line.arguments.size + line.environment.size);

    require(launch ? 0 : -ENOMEM, program);
    launch->umask = DEFAULT_UMASK;
    launch->capabilities = ALL_CAPABILITIES;
    launch->argument_count = 1 + line.arguments.count;
    launch->environment_count = line.environment.count;
    for (size_t fd = 0; fd < ARRAY_SIZE(launch->streams); fd++)
        launch->streams[fd].handle = -1;

    char *next = append(launch->strings, "/", sizeof "/");

    next = append(next, prefix, strlen(prefix));
    next = append(next, program, name_size);
    next = append(next, program, name_size);
    next = append(next, line.arguments.text, line.arguments.size);
    append(next, line.environment.text, line.environment.size);
    return launch;
}

/* As a session's leader it cannot be stopped from the keyboard, with nobody to resume it. */
static void launch_on_console(void *launch)
{
    process_start_session();
    require(console_adopt(), "/dev/console");
    launch_program(launch);
}

/* Nothing announces a second launch. */
static bool start_next(void)
{
    init_spawn(launch_on_console, describe_launch(choose_program()));
    return true;
}

static _Noreturn void finish(unsigned exit_code)
{
    log_line("exit status %u", exit_code);
    machine_power_off(exit_code);
}

static void report(int launch_id, int status)
{
    int signal = status & SIGNAL_BITS;

    if (status != STATUS_STOPPED(status >> 8))
        finish(signal ? SIGNAL_EXIT_BASE + signal : status >> 8);
}

static void panicked(const char *reason, const u64 *backtrace)
{
    log_line("kernel panic: %s", reason);
    for (; *backtrace; backtrace++)
        log_line("  called from %#lx", *backtrace);
    finish(STATUS_PICKET_FAILED);
}

const struct platform standalone_platform = {
    .attach = attach,
    .connect = connect,
    .mount_all = mount_all,
    .start_next = start_next,
    .report = report,
    .serve_events = console_serve_input,
    .log = console_log,
    .panicked = panicked,
};
