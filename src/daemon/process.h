/* Settings of the whole process. */
#pragma once

/* Call once, before any thread is started or any file opened. */
void process_init(void);

/* Leaves the signals that steer smm to the supervisor, so that they interrupt no call on this
 * thread or on those that it starts. */
void process_block_signals(void);

/* How many connections can be busy at once without running out of descriptors. */
unsigned process_busy_limit(unsigned connections);
