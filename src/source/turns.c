#include "source/turns.h"

typedef enum {
    TURN_WAITING,
    TURN_AT_DOOR,
    TURN_SETTLED,
    TURN_UNANSWERABLE,
} TurnState;

typedef struct {
    GList link;
    Turns *turns;
    TurnState state;
    GString *text;
    GString *answer;
} Turn;

enum {
    USUAL_ANSWER_SIZE = 255,
};

static void refuse(Turn *turn, const char *cause)
{
    Turns *turns = turn->turns;
    tenant_complain(turns->tenant, "refused what %s sent: %s", caller_address(turns->caller),
                    cause);
    turns->framing->refused(span_of_string(turn->text), cause, g_string_truncate(turn->answer, 0));
    turn->state = TURN_SETTLED;
}

void turns_add(Turns *turns, const Frame *frame)
{
    if (frame->is_ignored) {
        string_free(frame->text);
        return;
    }
    Turn *turn = g_new(Turn, 1);
    *turn = (Turn){
        {.data = turn}, turns, TURN_WAITING, frame->text, g_string_sized_new(USUAL_ANSWER_SIZE)};
    g_queue_push_tail_link(&turns->queue, &turn->link);
    turns->size += turn->text->len;
    if (frame->fault)
        refuse(turn, frame->fault);
    else if (!door_options(turns->door)->reply_from_destination)
        turns->framing->stored(span_of_string(turn->text), turn->answer);
}

static void on_welcome(void *data, const Welcome *welcome)
{
    Turn *turn = data;
    Turns *turns = turn->turns;
    Span text = span_of_string(turn->text);
    turn->state = TURN_SETTLED;
    switch (welcome->kind) {
    case WELCOME_STORED:
        if (welcome->is_repeat && welcome->answer.length > 0)
            string_append_span(g_string_truncate(turn->answer, 0), welcome->answer);
        else if (turn->answer->len == 0)
            turns->framing->stored(text, turn->answer);
        break;
    case WELCOME_ANSWERED:
        turns->framing->answered(text, welcome->outcome, g_string_truncate(turn->answer, 0));
        break;
    case WELCOME_REFUSED:
    case WELCOME_TOO_LARGE:
        refuse(turn, welcome->cause);
        break;
    case WELCOME_NOT_NOW:
        turn->state = TURN_WAITING;
        turns->was_put_off = true;
        break;
    case WELCOME_NO_ANSWER:
        turn->state = TURN_UNANSWERABLE;
        tenant_complain(turns->tenant, "closed the connection of %s without an answer: %s",
                        caller_address(turns->caller), welcome->cause);
        break;
    }
    /* What was synced together is answered in one write. */
    if (--turns->at_door == 0 || welcome->kind == WELCOME_ANSWERED)
        turns->on_progress(turns->owner);
}

void turns_offer(Turns *turns)
{
    if (turns->at_door > 0 || turns->was_put_off || turns->is_cut_off)
        return;
    for (GList *link = turns->queue.head; link; link = link->next) {
        Turn *turn = link->data;
        if (turn->state != TURN_WAITING)
            continue;
        turn->state = TURN_AT_DOOR;
        turns->at_door++;
        Consignment consignment = {.sender = caller_name(turns->caller),
                                   .token = span_of(NULL),
                                   .content = span_of_string(turn->text),
                                   .answer = span_of_string(turn->answer)};
        door_receive(turns->door, &consignment, on_welcome, turn);
    }
}

static void drop_first(Turns *turns)
{
    Turn *turn = g_queue_pop_head_link(&turns->queue)->data;
    turns->size -= turn->text->len;
    string_free(turn->text);
    g_clear_pointer(&turn->answer, string_free);
    g_free(turn);
}

GString *turns_collect(Turns *turns)
{
    GString *answers = NULL;
    Turn *turn;
    while ((turn = g_queue_peek_head(&turns->queue)) && turn->state == TURN_SETTLED) {
        if (answers)
            string_append_span(answers, span_of_string(turn->answer));
        else
            answers = g_steal_pointer(&turn->answer);
        drop_first(turns);
    }
    turns->is_cut_off |= turn && turn->state == TURN_UNANSWERABLE;
    return answers;
}

void turns_clear(Turns *turns)
{
    while (turns->queue.head)
        drop_first(turns);
}
