/* The frames that show which request or job a stack is part of, and what is sent about those. */
#pragma once

#include <linux/types.h>

#include "kinds.h"

/* Where the name is, given such a frame. */
enum endpoint_source {
	SOURCE_TASK,   /* the second of its four locals, if the last is a task with a fixed name */
	SOURCE_APP,    /* the class of self */
	SOURCE_SERVER, /* the frame that it calls, if that is a `call` or a block */
	SOURCE_ARGUMENT, /* the class of its first argument */
	SOURCE_SELF,
	SOURCE_ACTION,	     /* the class of self, and its last local: the name of a method */
	SOURCE_ROUTE,	     /* the block that a C method runs for it, with the same self */
	SOURCE_SPACED_ROUTE, /* the same, with spaces between the parts of its path */
	/* These two name nothing. */
	SOURCE_MAILER,	/* what follows is no action */
	SOURCE_ADAPTER, /* the job that follows is the one that a queue's wrapper stands for */
};

/*
 * The outermost frame names a stack, but a task gives way to all others, and an app's `call` to an
 * action. So a job that is run inside a request or another job counts for that.
 */
enum endpoint_rank {
	RANK_NONE,
	RANK_TASK,
	RANK_RACK,
	RANK_ACTION,
	RANK_JOB,
};

/* X(the method's owner, its name, source, rank, kind). There is room for 15. */
/* clang-format off */
#define LANDMARKS(X)										\
	X("AbstractController::Base", "process", ACTION, ACTION, REQUEST)			\
	X("ActionMailer::Base", "process", MAILER, NONE, JOB)					\
	X("Sinatra::Base", "route_eval", ROUTE, ACTION, REQUEST)				\
	X("Grape::Endpoint", "execute", SPACED_ROUTE, ACTION, REQUEST)				\
	X("ActiveJob::Execution::ClassMethods", "execute", ADAPTER, NONE, JOB)			\
	X("ActiveJob::Execution", "perform_now", SELF, JOB, JOB)				\
	X("Sidekiq::Processor", "execute_job", ARGUMENT, JOB, JOB)				\
	X("Rake::Application", "invoke_task", TASK, TASK, JOB)					\
	X("Rails::Engine", "call", APP, RACK, REQUEST)						\
	X("Puma::Configuration::ConfigMiddleware", "call", SERVER, RACK, REQUEST)		\
	X("Unicorn::HttpServer", "process_client", SERVER, RACK, REQUEST)			\
	X("Rackup::Handler::WEBrick", "service", SERVER, RACK, REQUEST)				\
	X("PhusionPassenger::Rack::ThreadHandlerExtension", "process_request", SERVER, RACK, REQUEST)
/* clang-format on */

/* The rows of that table are numbered from 1. */
#define LANDMARK_ROWS 16

struct endpoint_settings {
	__u64 methods[LANDMARK_ROWS]; /* by row: see method_key */
	__u8 sources[LANDMARK_ROWS], ranks[LANDMARK_ROWS];
	__u64 call, default_render, task_class; /* the ids of these strings */
};

/* RECORD_ENDPOINT. It holds names of code, and nothing of a request. */
struct endpoint_record {
	__u32 type;
	__u32 process;
	__u64 id;
	__u64 class; /* strings, or 0 */
	__u64 name;
	__u64 path; /* of a block, as is the line */
	__s32 line;
	__u16 row;
	__u16 is_class; /* self is that class, and no instance of it */
};

/* RECORD_REQUEST: the endpoint of a request that was counted before it had reached one. */
struct request_record {
	__u32 type;
	__u32 process;
	__u64 endpoint;
	__u64 request;
};

_Static_assert(sizeof(struct endpoint_settings) == 10 * LANDMARK_ROWS + 24, "no hidden padding");
_Static_assert(sizeof(struct endpoint_record) == 48, "no hidden padding");
