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
