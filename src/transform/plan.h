/* What becomes of a message on its way out: which destinations get which part, and in what form. */
#pragma once

#include "transform/treatment.h"
#include "transport/transport.h"

/* What one destination gets. The receiver of a plan owns all three texts. */
typedef struct {
    const Destination *destination;

    /* Its part, before transformation, with the positions of the whole: what a rejected file would
     * hold. If this has a fault, nothing is sent. */
    Message *part;

    Message *outgoing; /* after transformation, with its own labels; NULL if that is `part` */
    GString *shown;    /* `outgoing` with any password masked, for sent/; NULL if that is */

    GPtrArray *targets; /* of Target, which it borrows; NULL unless there are routes */
} Copy;

void copy_clear(Copy *copy);

/* Only the first steps of plan_copies(): examines the message, and applies the ordering key. */
void plan_labels(const Treatment *treatment, Message *message);

/* Examines the message; applies the ordering key and schemas, then the RXA filter and rules, then
 * the stylesheet, then the routes; and leaves no tree.
 *
 * Takes the message, and appends at least one Copy to `copies`, in the order of `destinations`. A
 * message with a fault, or for nobody, gives one for the first destination, with a fault. Any
 * thread may call this. */
void plan_copies(const Treatment *treatment, const GPtrArray *destinations, Message *message,
                 const char *file_name, GArray *copies);
