/* The bare wire: posts one request again and again, and prints the seconds that took. */
#include <curl/curl.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static size_t discard(const char *data, size_t size, size_t count, void *unused)
{
    (void)data;
    (void)unused;
    return size * count;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(EXIT_FAILURE, "usage: bare-wire URL CA_FILE COUNT <REQUEST");
    long count = strtol(argv[3], NULL, 10);
    char *request = NULL;
    size_t capacity = 0;
    ssize_t length = getdelim(&request, &capacity, '\0', stdin);
    if (length < 0)
        errx(EXIT_FAILURE, "no request on standard input");

    struct curl_slist *headers =
        curl_slist_append(NULL, "Content-Type: application/soap+xml; charset=utf-8; "
                                "action=\"urn:cdc:iisb:2011:submitSingleMessage\"");
    headers = curl_slist_append(headers, "Expect:");
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, argv[1]);
    curl_easy_setopt(curl, CURLOPT_CAINFO, argv[2]);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)length);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard);

    double start = now();
    for (long i = 0; i < count; i++) {
        CURLcode code = curl_easy_perform(curl);
        if (code != CURLE_OK)
            errx(EXIT_FAILURE, "request %ld: %s", i + 1, curl_easy_strerror(code));
    }
    printf("%.6f\n", now() - start);

    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);
    free(request);
    return EXIT_SUCCESS;
}
