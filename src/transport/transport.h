/* The transport table: how messages reach a destination, and what can come of that. */
#pragma once

#include "database/catalog_options.h"
#include "format/format.h"
#include "format/outcome.h"
#include "listen/access.h"
#include "util/readings.h"
#include "util/waker.h"

#include <stdatomic.h>

typedef struct Transport Transport;
typedef struct AckType AckType;
typedef struct Identity Identity;
typedef struct Rules Rules;

typedef enum {
    AUTHENTICATION_FORM,
    AUTHENTICATION_HEADER,
    AUTHENTICATION_BASIC,
} Authentication;

/* For `Type: POST`. */
typedef struct {
    Authentication authentication;
    char *user_id_name; /* of the form field or header */
    char *password_name;
    char *facility_id_name;
    char *other_id_name;
    char *message_name;
    bool strip_xml;
    bool deduplicate;
} PostOptions;

/* For `Type: SOAP Document`. */
typedef struct {
    char *action;
    bool is_version_11;
} SoapOptions;

/* For `Type: MAIL`. */
typedef struct {
    char *from;
    char *to;
    char *subject;
    char *file_name;
    bool in_body; /* rather than attached */
} MailOptions;

/* For `Type: AMQP`. */
typedef struct {
    char *queue;
    unsigned partitions;
    bool wants_no_reply;
} BrokerOptions;

#define MOST_PARTITIONS 256

/* A folder that a route leads to. */
typedef struct {
    char *name; /* as the config has it */
    char *path; /* its real path */
    const Format *format;
} Target;

/* Where messages go: one block of smm.config.txt. No string is NULL; unset ones are empty. */
typedef struct {
    const Transport *transport;
    char *name; /* lasting and unique: its RXA Filter Facility Id in lower case, or empty */
    char *label;
    char *folder;         /* the connection's real path */
    const Format *format; /* of the folder; a stylesheet may give a message another */
    const char *charset;  /* of the folder */
    bool has_stylesheet;
    const Access *called_at; /* if it waits to be called, and has no URL; otherwise NULL */
    char *url;
    char *user_id;
    char *password;
    char *facility_id;
    char *other_id;
    char *destination_id;
    PostOptions post;
    SoapOptions soap;
    MailOptions mail;
    BrokerOptions broker;
    char *database; /* an ODBC connection string */
    CatalogOptions tables;

    char *ca_file; /* an absolute path */
    char *proxy;
    int64_t timeout;
    size_t batch_size;  /* the most parcels in one deliver(); above 1, there is only one lane */
    size_t batch_bytes; /* and no more are added once their texts have this size */

    Identity *identity;    /* NULL if there is no client certificate */
    bool skip_chain_check; /* the host name is checked all the same */

    Rules *rules; /* NULL if there are none */
    const AckType *ack_type;
    bool match_control_id;
} Destination;

/* Made at random when a file is taken in. */
typedef struct {
    uint8_t bytes[16];
} FileId;

/* A parcel's lasting id among those for one destination, as bytes that sort in file order. */
typedef struct {
    FileId file;
    guint64 ordinal; /* big-endian */
} ParcelId;

/* One message on its way to one destination. With that destination's name, `file` and `ordinal`
 * are its lasting id: the same on every try, and after a restart. */
typedef struct {
    FileId file;
    uint64_t ordinal;
    const char *file_name; /* of its request */
    const Message *message;
    const GPtrArray *targets; /* of Target, for `Type: ROUTE`: never NULL, and empty to drop it */
    Outcome outcome;
} Parcel;

typedef struct {
    const Destination *destination;
    Log *log;
    const atomic_bool *cancelled; /* once set, give up within a second, as "try later" */

    /* If not NULL, called before a wait for the destination: time that would otherwise be idle. */
    void (*meanwhile)(void *data);

    /* For `deliver`, on learning that the other end has forgotten what is pending. If it returns
     * true, all that will be sent again first: leave the parcels untried. */
    bool (*start_over)(void *data, const char *reason);
    void *data;

    void *shared;       /* what the transport's `attach` gave; NULL for `contact` */
    Readings *readings; /* NULL for `contact` */
} SessionOptions;

/* One line to one destination, used by one thread at a time. Each transport's starts with this. */
typedef struct {
    const Transport *transport;
} Session;

/* The steps of reaching a destination, in order. */
typedef enum {
    STEP_NAME,
    STEP_CONNECT,
    STEP_CERTIFICATE,
    STEP_CREDENTIALS,
    STEP_REPLY,
} Step;

typedef struct {
    bool passed;
    Step step; /* that failed, or the last that could be tried */

    /* What failed and what to do; or what passing shows, and what it does not. Holds no secret. The
     * caller frees it. */
    char *sentence;
} Contact;

/* How a transport brings home the real outcomes of parcels that it called pending. */
typedef struct {
    /* Takes the outcome over, and says whether it was awaited. Any other is ignored, so repeats are
     * harmless. A failure has the message sent again. */
    bool (*give)(void *data, ParcelId id, Outcome *outcome);

    /* Has all that is pending sent again: the other end does not know of it. */
    void (*give_up)(void *data, const char *reason);

    /* Makes what was given durable. Only if it succeeds may the other end be told to forget it. */
    bool (*keep)(void *data);
    void *data;

    ParcelId oldest; /* that is pending */
} Homecoming;

/* The config keys that are a row's own. A key that some row lists is reported in a config that uses
 * no such row. "Key: value" lists just that value. */
#define OWN_KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct Transport {
    const char *name;    /* the value of `Type` */
    const void *dialect; /* the transport's own, for rows that share their functions */
    size_t batch_size;   /* the default for `Batch Size`; if it is 1, no other is allowed */
    size_t batch_bytes;  /* and the default for its size; 0 for the usual one */
    bool gives_no_reply;
    bool can_be_called;        /* with `Listen` in place of `URL` */
    bool may_skip_chain_check; /* as the Java SMM allowed; never for a new one */
    const char *const *keys;   /* see OWN_KEYS; may be NULL */

    bool (*carries)(const Format *format); /* NULL if it carries any */
    const Format *format;                  /* the default for `Format`, or NULL */

    /* Says what is wrong with the settings, without using the network. `*key` names the config
     * key at fault. */
    bool (*check)(const Destination *destination, const char **key, GError **error);

    /* Words that are the same for two ends only if they lead to one place, by which rows are kept
     * from going back where they came from. A digest of them is stored, so they may never change.
     * Gives NULL, or is NULL, if there is no telling. */
    char *(*place)(const Destination *destination);

    /* Does not connect yet. All that `options` points to outlives the session. */
    Session *(*open)(const SessionOptions *options);

    /* Blocks until each parcel has an outcome. After a failure, later ones may be left untried. */
    void (*deliver)(Session *session, Parcel *const *parcels, size_t count);
    void (*close)(Session *session);

    /* For a transport that says "pending". Runs beside `deliver`, with a session of its own, for as
     * long as anything is. Blocks at most until it has given an outcome, awaited or not, or is
     * cancelled, or sets `failure`. An outcome that is only slow to come is no failure. */
    void (*collect)(Session *session, const Homecoming *home, Outcome *failure);

    /* For one that needs something for as long as its settings are in force, such as a port on
     * which to be called. If `attach` gives NULL, that is a set-up problem. `summons` has the
     * folder try now, whatever its retry schedule says. May both be NULL. */
    void *(*attach)(const Destination *destination, Log *log, Waker summons, GError **error);
    void (*detach)(void *shared);
    void (*rest)(void *shared); /* the folder has done all that it can for now; may be NULL */

    /* Goes as far towards the destination as it can without giving it a message. */
    Contact (*contact)(Session *session);

    /* Has what was set aside at the other end queued there again, and says what it did; or gives
     * NULL. Itself NULL if nothing is set aside there. */
    char *(*resend)(const Destination *destination, GError **error);
};

/* `carries`, for a transport that must read an HL7 acknowledgement. */
bool transport_carries_hl7(const Format *format);
bool transport_check_format(const Transport *transport, const Format *format, GError **error);

/* Readies the libraries. Call once, before any thread starts. */
void transports_init(void);

/* The rows of the table in turn; NULL past the last. */
const Transport *transport_at(size_t index);
const char *transport_name_at(size_t index);
