/* How the process's descriptors are shared out, so that no kind of work can starve another. */
#pragma once

/* In sixteenths. */
typedef enum {
    SHARE_FOR_CONNECTIONS = 11, /* each with one lane */
    SHARE_FOR_MORE_LANES = 2,
    SHARE_FOR_SENDERS = 2,
    SHARE_FOR_REMOVED_FILES = 1,
} DescriptorShare;

/* Raises the limit as far as it goes. Call before any thread starts. */
void descriptors_raise_limit(void);

unsigned descriptors_in(DescriptorShare share);
