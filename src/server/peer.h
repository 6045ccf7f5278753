// peer.h: whose process is at the other end of a loopback connection.
#pragma once

#include <stdbool.h>

// Whether it is this user's or root's. Under WSL it may also be one of Windows, which Linux does not list.
bool sxt_peer_is_us(int socket);
