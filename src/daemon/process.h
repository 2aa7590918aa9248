/* Settings of the whole process. */
#pragma once

/* Call once, before any thread is started or any file opened. */
void process_init(void);

/* Leaves the signals that steer smm to the supervisor, so that they interrupt no call on this
 * thread or on those that it starts. */
void process_block_signals(void);

/* Returns to the system what a burst of work has left free inside the heap. */
void process_give_back_memory(void);

/* How many connections can be busy at once without running out of descriptors or threads. */
unsigned process_busy_limit(unsigned connections);

/* How many connections can hold a lock and a journal each, and leave descriptors for sending. */
unsigned process_connection_limit(void);
