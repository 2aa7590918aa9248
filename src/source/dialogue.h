/* Serves any Framing: reads each sender's frames, hands them to its folder's door, and writes the
 * answers in order. A sender that must wait is not read. */
#pragma once

#include "source/framing.h"

#define IDLE_TIME HOUR
#define FRAME_TIME (5 * MINUTE) /* to finish a frame, and to take an answer */

/* Reading stops while this much of one sender's is unanswered. */
#define READ_AHEAD_FRAMES 64
#define READ_AHEAD_BYTES ((size_t)256 * 1024)

#define DIALOGUE_PROTOCOL(name)                                                                    \
    {                                                                                              \
        name, dialogues_open_port, dialogues_close_port                                            \
    }
void *dialogues_open_port(Port *port, struct evconnlistener *socket, GError **error);
void dialogues_close_port(void *server);

/* For a row of the source table. */
void *dialogues_open(const Framing *framing, Door *door, GError **error);
void dialogues_resume(void *listener);
void dialogues_close(void *listener);
