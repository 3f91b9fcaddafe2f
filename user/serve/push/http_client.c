#include "serve/push/http_client.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define LIBRARY "libcurl.so.4"
/* OTLP's limit. */
#define MAX_ANSWER_BYTES (4 << 20)

/* clang-format off */
#define CURL_FUNCTIONS(X) \
	X(easy_init) X(easy_cleanup) X(easy_setopt) X(easy_perform) X(easy_getinfo) \
	X(easy_strerror) X(slist_append) X(slist_free_all)
/* clang-format on */
#define AS_POINTER(name) __typeof__(curl_##name) *(name);
#define AS_LOOK_UP(name) &&(curl.name = dlsym(library, "curl_" #name))

static struct {
	CURL_FUNCTIONS(AS_POINTER)
} curl;

struct http_client {
	CURL *handle;
	struct curl_slist *headers;
	char failure[CURL_ERROR_SIZE];
};

static int load_library(struct error *error)
{
	void *library = dlopen(LIBRARY, RTLD_NOW);

	if (library CURL_FUNCTIONS(AS_LOOK_UP))
		return 0;
	error__set(error, -ELIBACC, "cannot push without libcurl: %s", dlerror());
	return error__cure(error, "Install libcurl (libcurl4 on Debian), and use the rbloupe that "
				  "`make` or `make deb` builds.");
}

static size_t on_body(const char *bytes, size_t size, size_t count, void *context)
{
	struct buffer *body = context;

	if (body->length + size * count > MAX_ANSWER_BYTES)
		return 0;
	buffer__append(body, bytes, size * count);
	return size * count;
}

static void add_header(struct http_client *client, const char *line)
{
	client->headers = curl.slist_append(client->headers, line);
}

static CURLcode set_tls_files(CURL *handle, const struct receiver *receiver)
{
	static const CURLoption options[TLS_FILE_COUNT] = { [TLS_CA] = CURLOPT_CAINFO_BLOB,
							    [TLS_CERTIFICATE] =
								    CURLOPT_SSLCERT_BLOB,
							    [TLS_KEY] = CURLOPT_SSLKEY_BLOB };
	CURLcode code = CURLE_OK;

	for (enum tls_file file = 0; file < TLS_FILE_COUNT && !code; file++) {
		struct curl_blob pem = { receiver->tls[file].bytes, receiver->tls[file].length,
					 CURL_BLOB_NOCOPY };

		if (pem.len)
			code = curl.easy_setopt(handle, options[file], &pem);
	}
	/* A CA that is given takes the place of the system's. */
	if (receiver->tls[TLS_CA].length)
		curl.easy_setopt(handle, CURLOPT_CAPATH, NULL);
	return code;
}

static CURLcode set_up(struct http_client *client, const struct receiver *receiver)
{
	CURL *handle = client->handle;

	curl.easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
	curl.easy_setopt(handle, CURLOPT_ERRORBUFFER, client->failure);
	curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
	curl.easy_setopt(handle, CURLOPT_USERAGENT, "rbloupe/" RBLOUPE_VERSION);
	curl.easy_setopt(handle, CURLOPT_HTTPHEADER, client->headers);
	curl.easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)receiver->timeout_ms);
	curl.easy_setopt(handle, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
	/* A proxy's loopback is not this host's. */
	if (receiver->is_loopback)
		curl.easy_setopt(handle, CURLOPT_PROXY, "");
	return curl.easy_setopt(handle, CURLOPT_URL, receiver->url)
		       ?: set_tls_files(handle, receiver);
}

int http_client__new(struct http_client **client, const struct receiver *receiver,
		     const char *const *headers, struct error *error)
{
	CURLcode code;

	if (load_library(error))
		return error->code;
	*client = COPY_OF((struct http_client){ .handle = curl.easy_init() });
	for (; *headers; headers++)
		add_header(*client, *headers);
	for (size_t i = 0; i < receiver->headers.lines.count; i++)
		add_header(*client, receiver->headers.lines.lines[i]);
	if (receiver->is_gzipped)
		add_header(*client, "Content-Encoding: gzip");
	add_header(*client, "Expect:");
	code = (*client)->handle ? set_up(*client, receiver) : CURLE_FAILED_INIT;
	if (code == CURLE_OK)
		return 0;
	error__set(error, -ENOTSUP, "cannot set up libcurl: %s", curl.easy_strerror(code));
	return error__cure(error,
			   "Certificates of your own need libcurl 7.77 or later, with OpenSSL.");
}

void http_client__free(struct http_client *client)
{
	if (!client)
		return;
	curl.easy_cleanup(client->handle);
	curl.slist_free_all(client->headers);
	free(client);
}

static const char *why_failed(const struct http_client *client, CURLcode code)
{
	if (code == CURLE_WRITE_ERROR)
		return "its answer is too long";
	/* libcurl would quote the variable, with its password. */
	if (strstr(client->failure, "Unsupported proxy"))
		return "the proxy in the environment has a wrong syntax or scheme";
	return client->failure[0] ? client->failure : curl.easy_strerror(code);
}

struct http_answer http_client__post(struct http_client *client, const struct buffer *body)
{
	struct http_answer answer = { 0 };
	curl_off_t retry_after_s = 0;
	const char *type = NULL;
	long status = 0;
	CURLcode code;

	curl.easy_setopt(client->handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body->length);
	curl.easy_setopt(client->handle, CURLOPT_POSTFIELDS, body->bytes);
	curl.easy_setopt(client->handle, CURLOPT_WRITEDATA, &answer.body);
	code = curl.easy_perform(client->handle);
	if (code) {
		buffer__free(&answer.body);
		answer.is_too_long = code == CURLE_WRITE_ERROR;
		buffer__add(&answer.body, why_failed(client, code));
		return answer;
	}
	curl.easy_getinfo(client->handle, CURLINFO_RESPONSE_CODE, &status);
	curl.easy_getinfo(client->handle, CURLINFO_RETRY_AFTER, &retry_after_s);
	curl.easy_getinfo(client->handle, CURLINFO_CONTENT_TYPE, &type);
	answer.status = (int)status;
	answer.retry_after_s = retry_after_s > 0 ? retry_after_s : 0;
	answer.is_protobuf = type && strcasestr(type, "proto");
	answer.is_page = type && strcasestr(type, "text/html");
	return answer;
}
