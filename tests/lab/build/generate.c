// generate MS: computes for that long, and prints a line every 100 ms.
#include <stdio.h>
#include <stdlib.h>

#include "../common/render.h"

int main(int argc, char **argv)
{
    for (long ms = argc > 1 ? strtol(argv[1], NULL, 10) : 0; ms > 0; ms -= 100) {
        printf("%u\n", render_image(100));
        fflush(stdout);
    }
    return 0;
}
