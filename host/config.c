#include "host/config.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysinfo.h>

#include "host/path.h"
#include "host/util.h"

#define DEFAULT_MEMORY_LIMIT (8 * GIB)

uint64_t whole_chunks(uint64_t bytes)
{
    return howmany(bytes, HC_CHUNK) * HC_CHUNK;
}

static uint64_t default_memory(void)
{
    struct sysinfo host;

    must(sysinfo(&host), "read the size of the host's memory");
    return MIN(whole_chunks(host.totalram * host.mem_unit / 2), DEFAULT_MEMORY_LIMIT);
}

struct config config_defaults(void)
{
    return (struct config){
        .memory = default_memory(),
        .cpus = MIN(usable_cpus(), HC_MAX_CPUS),
        .hostname = "picket",
    };
}

const struct config_mount *config_mount_at(const struct config *config, const char *guest_path)
{
    const struct config_mount *deepest = NULL;

    for (size_t i = 0; i < config->mount_count; i++) {
        const struct config_mount *mount = &config->mounts[i];

        if (path_inside(mount->guest_path, guest_path) &&
            (!deepest || path_inside(deepest->guest_path, mount->guest_path)))
            deepest = mount;
    }
    return deepest;
}

static int compare_paths(const void *first, const void *second)
{
    const struct config_mount *a = first, *b = second;

    return strcmp(a->guest_path, b->guest_path);
}

void config_sort_mounts(struct config *config)
{
    qsort(config->mounts, config->mount_count, sizeof(*config->mounts), compare_paths);
}
