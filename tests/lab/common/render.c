// Computes for a set time, whatever the emulator's pace. Built with symbols and frame pointers.
#include "render.h"

#include <time.h>

__attribute__((noinline)) unsigned blend_pixels(unsigned seed)
{
    volatile unsigned pixel = seed;
    for (unsigned i = 0; i < 20000; i++)
        pixel = pixel * 31 + i;
    return pixel;
}

static long now_ms(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1000 + t.tv_nsec / 1000000;
}

unsigned render_image(long ms)
{
    unsigned pixel = 0;
    for (long end = now_ms() + ms; now_ms() < end;)
        pixel = blend_pixels(pixel);
    return pixel;
}
