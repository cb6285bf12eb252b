/* Ways to wreck the guest for good, for wrecks.sh. */
#include "tests/hostile/raw.h"

static void poke_and_hang(uint64_t address, const void *data, size_t length)
{
    takeover(TAKEOVER_POKE_AND_HANG, address, (uintptr_t)data, length);
}

static uint32_t submit_head(void)
{
    return *(const uint32_t *)peek((struct hc_span){SHARED(submit_head), sizeof(uint32_t)});
}

HELPER(hang)
{
    dprintf(STDOUT_FILENO, "ready\n");
    poke_and_hang(0, NULL, 0);
}

HELPER(move_head)
{
    uint32_t head = submit_head() + strtol(helper_arguments[0], NULL, 0);

    poke_and_hang(SHARED(submit_head), &head, sizeof(head));
}

HELPER(submit_missing_slot)
{
    uint32_t head = submit_head() + 1;
    uint8_t submitted[HC_SLOTS];

    memset(submitted, HC_SLOTS, sizeof(submitted));
    takeover(TAKEOVER_POKE, SHARED(submitted), (uintptr_t)submitted, sizeof(submitted));
    poke_and_hang(SHARED(submit_head), &head, sizeof(head));
}

HELPER(exit_with_missing_slot)
{
    takeover(TAKEOVER_EXIT, UINT32_MAX, 0, 0);
}

HELPER(scribble)
{
    dprintf(STDOUT_FILENO, "ready\n");
    takeover(TAKEOVER_SCRIBBLE, strtoul(helper_arguments[0], NULL, 0), 0, 0);
}

HELPER(log_escapes)
{
    REQUEST(HC_LOG, text("a\033[2Jb\nc"));
}
