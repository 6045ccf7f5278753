// browser.h: shows an address in the user's browser: the program in $BROWSER, or else the desktop's choice.
#pragma once

// Does nothing where there is no desktop, and only warns if it fails. No shell sees the address.
void browser_open(const char *address);
