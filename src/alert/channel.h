/* The ways in which an alert can reach someone. */
#pragma once

#include "alert/letter.h"
#include "transport/line.h"

typedef struct {
    const Letter *letter;
    const AlertSettings *settings;
    const atomic_bool *cancelled; /* may be NULL */
} Dispatch;

typedef struct {
    const char *name;
    bool (*is_set)(const AlertSettings *settings);

    /* Blocks for the timeout at most. Errors name the cause and the next step, and no secret. */
    bool (*send)(Dispatch dispatch, GError **error);
} Channel;

extern const Channel mail_channel, webhook_channel, command_channel;

enum {
    CHANNEL_COUNT = 3,
};

/* A channel's place here is its bit in .smm/alerts. */
extern const Channel *const channels[CHANNEL_COUNT];

/* A bit for each channel that is set. */
unsigned channels_in_use(const AlertSettings *settings);

/* For the channels that use libcurl. */
typedef struct {
    const char *url;
    const char *ca_file; /* these two may be NULL */
    const char *proxy;
    const char *ca_key; /* what smm.ini calls ca_file */

    /* Sets the handle up, and calls line_transfer(). */
    bool (*converse)(Line *line, Dispatch dispatch, GError **error);
} Call;

bool channel_call(Call call, Dispatch dispatch, GError **error);

/* Says why a transfer failed, and to check `keys`. Returns false. */
bool channel_fail(const Line *line, CURLcode code, const char *keys, GError **error);
