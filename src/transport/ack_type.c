#include "transport/ack_type.h"

#include "transport/ack_type_row.h"

#define PHRASES(...) ((const Phrase[]){__VA_ARGS__, {.words = NULL}})

/* Of the registries that run Wisconsin's software. */
// clang-format off
#define WIR_PHRASES \
    {.words = "REJECTED"}, {.words = "PID #1 IGNORED"}, {"RXA #", .after_number = " IGNORED"}
// clang-format on

static const AckType ack_types[] = {
    {"DEFAULT", .weighs_severity = true},
    {"NJSIIS", .weighs_severity = true, .bare_acceptance = "SUCCESS"},
    {"ALERT", .weighs_severity = true,
     .rejections = PHRASES({.words = "RECORD REJECTED"}, {.words = " IGNORED", .with = "|RXA #"})},
    {"WEBIZ", .rejections_need_ae = true,
     .rejections = PHRASES({"Not processing order group", .exact_case = true},
                           {"Application internal error", .exact_case = true})},
    {.name = "NESIIS"},
    {"HP_WIR_DEFAULT", .rejections = PHRASES(WIR_PHRASES)},
    {"MIIC", .rejections = PHRASES(WIR_PHRASES)},
    {"IRIS_IA", .rejections = PHRASES(WIR_PHRASES)},
    {"VIIS", .rejections = PHRASES(WIR_PHRASES, {.words = "BAD MESSAGE"},
                                   {.words = "UNSUPPORTED HL7 VERSION OR TRIGGER"})},
    {"IRIS_ID", .rejections = PHRASES({.words = "MESSAGE REJECTED"})},
    {"NMSIIS", .setup_problems = PHRASES({.words = "|BAD MESSAGE|"}, {.words = "FILE REJECTED"}),
     .rejections = PHRASES({.words = "RECORD REJECTED"}, {.words = "MESSAGE REJECTED"},
                           {" IGNORED - REQUIRED FIELD RXA-", .with = "WARNING:  RXA #"})},
};

const AckType *ack_type_at(size_t index)
{
    return index < G_N_ELEMENTS(ack_types) ? &ack_types[index] : NULL;
}

const char *ack_type_name_at(size_t index)
{
    return index < G_N_ELEMENTS(ack_types) ? ack_types[index].name : NULL;
}

const AckType *ack_type_of(const Destination *destination)
{
    return destination->ack_type ? destination->ack_type : &ack_types[0];
}
