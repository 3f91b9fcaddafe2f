/* Where the server listens, and where its clients are. */
#pragma once

#include <arpa/inet.h>

#include "util/error.h"

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* 127.0.0.1:9436, [::1]:9436, localhost:9436, 9436 for loopback, or :9436 for everywhere. */
int address__parse(union address *address, const char *text, struct error *error);

/* Turns ::ffff:127.0.0.1 into 127.0.0.1. */
void address__unmap(union address *address);

bool address__is_loopback(const union address *address);

/* The caller frees it. */
char *address__text(const union address *address);

/* Returns a socket that does not block, and fills in the port if it was 0; or a negative errno. */
int address__listen(union address *address, struct error *error);
