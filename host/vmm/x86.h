/* The numbers from the x86 manuals that Linux's headers do not export. */
#pragma once

#define CPUID_FEATURES 1
#define CPUID_TOPOLOGY 0xb
#define CPUID_XSAVE 0xd
#define CPUID_TOPOLOGY_V2 0x1f
#define CPUID_AMD_FEATURES 0x80000001
#define CPUID_AMD_TOPOLOGY 0x8000001e

#define CPUID_EBX_APIC_ID_SHIFT 24
#define CPUID_ECX_VMX (1U << 5)
#define CPUID_ECX_TSC_DEADLINE (1U << 24)
#define CPUID_ECX_HYPERVISOR (1U << 31)
#define CPUID_ECX_SVM (1U << 2) /* In CPUID_AMD_FEATURES. */

#define XCR0_USED 0xe7 /* x87, SSE, AVX and AVX-512: the state that the guest kernel saves. */

#define SEGMENT_CODE 0xb
#define SEGMENT_DATA 0x3
#define SEGMENT_BUSY_TSS 0xb
#define TSS_LIMIT 0x67

#define MSI_ADDRESS 0xfee00000
#define MSI_DESTINATION_SHIFT 12
