/* `Source: MAIL`: takes messages from an IMAP mailbox. A bookmark that is stored with the content
 * says how far it has read; the flags that it sets afterwards are for people. */
#pragma once

#include "source/source.h"

extern const Source mail_source;
