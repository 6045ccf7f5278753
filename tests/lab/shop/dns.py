"""Answers every A query, except the first for depot-7.test."""

import socket

with open("/proc/self/comm", "w") as f:
    f.write("dns")
s, ignored = socket.socket(socket.AF_INET, socket.SOCK_DGRAM), False
s.bind(("192.0.2.53", 53))
while True:
    query, peer = s.recvfrom(512)
    if b"\7depot-7\4" in query and not ignored:
        ignored = True
        continue
    s.sendto(
        query[:2] + b"\x81\x80\0\1\0\1\0\0\0\0" + query[12:] + b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4\xc0\0\2\x63",
        peer,
    )
