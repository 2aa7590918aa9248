#include "format/format.h"

Message *message_new(const Format *format, GString *text)
{
    Message *message = g_new(Message, 1);
    *message = (Message){
        .format = format,
        .text = text,
        .control_id = g_strdup(""),
        .type = g_strdup(""),
        .ordering_key = g_strdup(""),
    };
    return message;
}

Message *message_with_text(const Message *message, GString *text)
{
    Message *other = g_memdup2(message, sizeof *message);
    other->text = text;
    other->control_id = g_strdup(message->control_id);
    other->type = g_strdup(message->type);
    other->ordering_key = g_strdup(message->ordering_key);
    return other;
}

void message_free(Message *message)
{
    if (!message)
        return;
    if (message->text)
        string_free(message->text);
    g_free(message->control_id);
    g_free(message->type);
    g_free(message->ordering_key);
    g_free(message->fault);
    g_free(message);
}

void reader_close(Reader *reader)
{
    if (reader)
        reader->format->close(reader);
}
