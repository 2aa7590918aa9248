/* Takes a mail apart, to find what a folder can use. */
#pragma once

#include "format/format.h"

typedef struct {
    GString *content;
    char *name;  /* as the sender gave it, or NULL */
    char *fault; /* NULL if it holds messages; otherwise why a person must look at it */
} MailPart;

typedef struct {
    char *sender;     /* the address in From, in lower case; may be empty */
    char *message_id; /* may be empty */
    GArray *parts;    /* of MailPart, in order */
    char *fault;      /* why no part holds messages, or NULL. No fault quotes the mail. */
} Mail;

/* The parts are its attachments, and those of mails that it forwards; or, if none of these holds
 * messages, its plain text. Logos, signatures and the like are left out. */
Mail mail_take_apart(GByteArray *bytes, const Format *format, ReadOptions options);

void mail_clear(Mail *mail);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Mail, mail_clear)
