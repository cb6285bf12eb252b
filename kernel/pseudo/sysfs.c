/* /sys: the CPUs, each a core of one package, and the size of large pages. */
#include "kernel/base/page.h"
#include "kernel/pseudo/tree.h"

static void show_all_list(struct text *text)
{
    text_cpu_list(text, all_cpus());
}

static void show_all_mask(struct text *text)
{
    text_cpu_mask(text, all_cpus());
}

static void show_own_list(struct text *text)
{
    text_cpu_list(text, BIT(text->number));
}

static void show_own_mask(struct text *text)
{
    text_cpu_mask(text, BIT(text->number));
}

static int next_cpu(struct task *task, int from)
{
    return from < cpu_count ? from : -1;
}

// clang-format off
static const struct entry cpu_directory =
    DIRECTORY("",
              NUMBER("online", 1),
              DIRECTORY("topology",
                        NUMBER("physical_package_id", 0),
                        SHOWN("core_id", show_own_list),
                        SHOWN("core_cpus", show_own_mask),
                        SHOWN("core_cpus_list", show_own_list),
                        SHOWN("thread_siblings", show_own_mask),
                        SHOWN("thread_siblings_list", show_own_list),
                        SHOWN("core_siblings", show_all_mask),
                        SHOWN("core_siblings_list", show_all_list),
                        SHOWN("package_cpus", show_all_mask),
                        SHOWN("package_cpus_list", show_all_list)));

static const struct numbering cpu_numbering = {"cpu", next_cpu, &cpu_directory, false};

static const struct entry cpu_entries[] = {
    SHOWN("online", show_all_list),
    SHOWN("possible", show_all_list),
    SHOWN("present", show_all_list),
    FIXED("offline", ""),
    FIXED("isolated", ""),
    NUMBER("kernel_max", MAX_CPUS - 1),
    {0},
};

const struct entry sys_root =
    DIRECTORY("",
              DIRECTORY("devices",
                        DIRECTORY("system",
                                  {.name = "cpu", .mode = S_IFDIR | 0555, .children = cpu_entries,
                                   .numbering = &cpu_numbering})),
              DIRECTORY("kernel",
                        DIRECTORY("mm",
                                  DIRECTORY("transparent_hugepage",
                                            FIXED("enabled", "[always] madvise never"),
                                            NUMBER("hpage_pmd_size", HUGE_SIZE)))),
              DIRECTORY("fs", EMPTY_DIRECTORY("cgroup")),
              EMPTY_DIRECTORY("block"),
              EMPTY_DIRECTORY("class"));
// clang-format on
