// message.h: what one actor sends to another. The source and the number together identify a message.
#pragma once

struct message {
    int number; // Counts up for each source.
    int action;
    int count;
    int source;
    int destination;
};
