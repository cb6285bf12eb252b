/* What this processor offers. */
#include "arch/x86_64/cpu.h"

#define LEAF_EXTENDED 0x80000000
#define LEAF_BRAND 0x80000002

enum feature_word {
    BASIC_EDX,
    BASIC_ECX,
    STRUCTURED_EBX,
    STRUCTURED_ECX,
    EXTENDED_EDX,
    EXTENDED_ECX,
    FEATURE_WORDS,
};

#define FEATURE(word, bit) ((word)*32 + (bit))

enum feature {
    FEATURE_X2APIC = FEATURE(BASIC_ECX, 21),
    FEATURE_XSAVE = FEATURE(BASIC_ECX, 26),
    FEATURE_FSGSBASE = FEATURE(STRUCTURED_EBX, 0),
    FEATURE_SMEP = FEATURE(STRUCTURED_EBX, 7),
    FEATURE_FAST_STRINGS = FEATURE(STRUCTURED_EBX, 9),
    FEATURE_SMAP = FEATURE(STRUCTURED_EBX, 20),
    FEATURE_UMIP = FEATURE(STRUCTURED_ECX, 2),
};

/* /proc/cpuinfo's names, by bit, for the features that programs can use. A dash skips one. */
static const char *const feature_names[FEATURE_WORDS] = {
    [BASIC_EDX] = "fpu vme de pse tsc msr pae mce cx8 apic - sep mtrr pge mca cmov pat pse36 - "
                  "clflush - - - mmx fxsr sse sse2",
    [BASIC_ECX] = "pni pclmulqdq - - - - - - - ssse3 - - fma cx16 - - - - - sse4_1 sse4_2 x2apic "
                  "movbe popcnt - aes xsave - avx f16c rdrand hypervisor",
    [STRUCTURED_EBX] = "fsgsbase - - bmi1 - avx2 - smep bmi2 erms - - - - - - avx512f avx512dq "
                       "rdseed adx smap avx512ifma - clflushopt clwb - - - avx512cd sha_ni "
                       "avx512bw avx512vl",
    [STRUCTURED_ECX] = "- avx512vbmi umip - - - avx512_vbmi2 - gfni vaes vpclmulqdq avx512_vnni "
                       "avx512_bitalg - avx512_vpopcntdq",
    [EXTENDED_EDX] =
        "- - - - - - - - - - - syscall - - - - - - - - nx - - - - - pdpe1gb rdtscp - lm",
    [EXTENDED_ECX] = "lahf_lm - - - - abm sse4a - 3dnowprefetch",
};

struct cpu_features cpu_features;
bool copy_needs_smap, copy_by_string;

static u32 words[FEATURE_WORDS];
static u32 signature;
static char vendor[13];

static bool has(enum feature feature)
{
    return words[feature / 32] & BIT(feature % 32);
}

void features_detect(void)
{
    struct cpuid identity = cpuid(0, 0), basic = cpuid(1, 0),
                 extended = cpuid(LEAF_EXTENDED + 1, 0);
    struct cpuid structured = identity.eax >= 7 ? cpuid(7, 0) : (struct cpuid){0};

    memcpy(vendor, (u32[]){identity.ebx, identity.edx, identity.ecx}, sizeof vendor - 1);
    memcpy(
        words,
        (u32[]){basic.edx, basic.ecx, structured.ebx, structured.ecx, extended.edx, extended.ecx},
        sizeof words);
    signature = basic.eax;

    cpu_features = (struct cpu_features){
        .fsgsbase = has(FEATURE_FSGSBASE),
        .x2apic = has(FEATURE_X2APIC),
        .is_amd = !strcmp(vendor, "AuthenticAMD") || !strcmp(vendor, "HygonGenuine"),
        .cr4 = X86_CR4_PAE | X86_CR4_PGE | X86_CR4_OSFXSR | X86_CR4_OSXMMEXCPT |
               (has(FEATURE_XSAVE) ? X86_CR4_OSXSAVE : 0) |
               (has(FEATURE_FSGSBASE) ? X86_CR4_FSGSBASE : 0) |
               (has(FEATURE_SMEP) ? X86_CR4_SMEP : 0) | (has(FEATURE_SMAP) ? X86_CR4_SMAP : 0) |
               (has(FEATURE_UMIP) ? X86_CR4_UMIP : 0),
    };
    copy_needs_smap = has(FEATURE_SMAP);
    copy_by_string = has(FEATURE_FAST_STRINGS);
}

u64 arch_hardware_capabilities(void)
{
    return words[BASIC_EDX];
}

static void list_features(char *text, size_t size)
{
    size_t used = 0;

    for (unsigned word = 0; word < FEATURE_WORDS; word++) {
        const char *name = feature_names[word];

        for (unsigned bit = 0; *name && used < size; bit++) {
            int length = (int)strcspn(name, " ");

            if (*name != '-' && has(FEATURE(word, bit)))
                used += snprintf(text + used, size - used, " %.*s", length, name);
            name += length + (name[length] != 0);
        }
    }
}

int arch_describe_cpu(unsigned id, char *text, size_t size)
{
    struct cpuid brand[4] = {cpuid(LEAF_BRAND, 0), cpuid(LEAF_BRAND + 1, 0),
                             cpuid(LEAF_BRAND + 2, 0)};
    unsigned family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
    unsigned model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);
    u64 khz = clock_counter_hz() / 1000;
    char flags[1024] = "";

    list_features(flags, sizeof flags);
    return snprintf(text, size,
                    "processor\t: %u\nvendor_id\t: %s\ncpu family\t: %u\nmodel\t\t: %u\n"
                    "model name\t: %s\nstepping\t: %u\ncpu MHz\t\t: %lu.%03lu\nphysical id\t: 0\n"
                    "siblings\t: %u\ncore id\t\t: %u\ncpu cores\t: %u\napicid\t\t: %u\n"
                    "fpu\t\t: yes\nflags\t\t:%s\nclflush size\t: 64\ncache_alignment\t: 64\n\n",
                    id, vendor, family, model, (const char *)brand, signature & 0xf, khz / 1000,
                    khz % 1000, cpu_count, id, cpu_count, cpus[id].arch.apic_id, flags);
}
