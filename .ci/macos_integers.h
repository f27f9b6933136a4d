// Included ahead of every file, this gives glibc the 64-bit integers of macOS. There they are `long long`, and
// so differ from size_t and ptrdiff_t: code that mixes the two compiles on Linux and on Windows, but not there.
#define _BITS_STDINT_INTN_H
#define _BITS_STDINT_UINTN_H
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long long uint64_t;
