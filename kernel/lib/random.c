/* Random bytes: ChaCha20 (RFC 8439), whose key is replaced from its own output as it goes. */
#include "kernel/lib/random.h"

#define BLOCK_WORDS 16
#define KEY_WORDS 8
#define POOL_BLOCKS 4

static u32 key[KEY_WORDS];
static u32 pool[POOL_BLOCKS * BLOCK_WORDS];
/* Bytes at the start of the pool that are yet to be given out. */
static size_t available;

static inline void mix(u32 *sum, u32 addend, u32 *rotated, unsigned bits)
{
    *sum += addend;
    *rotated ^= *sum;
    *rotated = *rotated << bits | *rotated >> (32 - bits);
}

static inline void quarter_round(u32 *x, unsigned a, unsigned b, unsigned c, unsigned d)
{
    mix(&x[a], x[b], &x[d], 16);
    mix(&x[c], x[d], &x[b], 12);
    mix(&x[a], x[b], &x[d], 8);
    mix(&x[c], x[d], &x[b], 7);
}

static void chacha20_block(u32 *out, u32 counter)
{
    u32 input[BLOCK_WORDS] = {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574, [12] = counter};
    u32 x[BLOCK_WORDS];

    memcpy(input + 4, key, sizeof key);
    memcpy(x, input, sizeof x);
    for (int round = 0; round < 20; round += 2) {
#pragma GCC unroll 4
        for (unsigned i = 0; i < 4; i++)
            quarter_round(x, i, 4 + i, 8 + i, 12 + i);
#pragma GCC unroll 4
        for (unsigned i = 0; i < 4; i++)
            quarter_round(x, i, 4 + (i + 1) % 4, 8 + (i + 2) % 4, 12 + (i + 3) % 4);
    }
    for (unsigned i = 0; i < BLOCK_WORDS; i++)
        out[i] = x[i] + input[i];
}

static void refill(void)
{
    for (size_t block = 0; block < POOL_BLOCKS; block++)
        chacha20_block(pool + block * BLOCK_WORDS, block);
    available = sizeof pool - sizeof key;
    memcpy(key, (char *)pool + available, sizeof key);
}

void random_seed(const void *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        ((u8 *)key)[i % sizeof key] ^= ((const u8 *)bytes)[i];
        if (i % sizeof key == sizeof key - 1 || i == length - 1)
            refill();
    }
}

void random_fill(void *bytes, size_t length)
{
    while (length) {
        if (!available)
            refill();
        size_t piece = MIN(length, available);

        available -= piece;
        length -= piece;
        memcpy((char *)bytes + length, (char *)pool + available, piece);
        memset((char *)pool + available, 0, piece);
    }
}

u64 random_u64(void)
{
    u64 value;

    random_fill(&value, sizeof value);
    return value;
}
