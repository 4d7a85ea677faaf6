/*
 * The few things that Rust's std for MSVC takes from Microsoft's static start-up library, which
 * cannot be installed here. With them, Cargo for Windows can link a small test under Wine.
 */

#include <windows.h>

int main(int argc, char **argv);

/* Rust asks Windows for the arguments itself. */
void mainCRTStartup(void) { ExitProcess((UINT)main(0, NULL)); }

int _fltused;

/* The linker sorts sections by what follows the `$`, so these enclose the thread-local data. */
__attribute__((section(".tls"))) char tls_start;
__attribute__((section(".tls$ZZZ"))) char tls_end;
__attribute__((section(".CRT$XLA"))) const PIMAGE_TLS_CALLBACK callbacks_start = NULL;
__attribute__((section(".CRT$XLZ"))) const PIMAGE_TLS_CALLBACK callbacks_end = NULL;
ULONG _tls_index;
const IMAGE_TLS_DIRECTORY _tls_used = {
    .StartAddressOfRawData = (ULONG_PTR)&tls_start,
    .EndAddressOfRawData = (ULONG_PTR)&tls_end,
    .AddressOfIndex = (ULONG_PTR)&_tls_index,
    .AddressOfCallBacks = (ULONG_PTR)(&callbacks_start + 1),
};

/* A panic is thrown as a C++ exception, whose type points here. Nothing is called through it. */
const void *const type_info_table __asm__("\"??_7type_info@@6B@\"") = NULL;

/* This would touch each page of a large stack frame, which Wine does not need. */
__asm__(".text; .globl __chkstk; __chkstk: ret");
