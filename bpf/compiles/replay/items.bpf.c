#include "compiles/replay/items.h"

__u64 replay_era;

static __always_inline void flush(struct walk *walk, struct replay_record *record)
{
	__u64 count = record->count;

	WALK_BOUND(count);
	if (count > ITEMS_PER_RECORD ||
	    platform_send(walk, record,
			  sizeof(*record) - sizeof(record->items) + count * sizeof(*record->items)))
		walk->unsent = 1;
	record->count = 0;
}

__noinline int send_item(struct walk *walk, struct step_reader *reader, __u32 tag)
{
	if (!walk || !reader || walk->unsent)
		return 0;
	reader->item.tag = tag;
	reader->item.use = reader->job.use;
	reader->item.unreadable = walk->failed != 0;
	reader->record.items[reader->record.count % ITEMS_PER_RECORD] = reader->item;
	reader->item = (struct replay_item){ 0 };
	if (++reader->record.count == ITEMS_PER_RECORD || tag == ITEM_END || tag == ITEM_WRITTEN)
		flush(walk, &reader->record);
	return 0;
}

__noinline int is_news(struct walk *walk, __u32 tag, __u64 key)
{
	return walk && set_sent(walk, tag, key, true);
}

/* The GC moves an iseq, but not its body or its instructions. */
__noinline __u64 code_key(struct walk *walk, __u64 iseq)
{
	const struct ruby_layout *layout;
	__u64 body, key;

	if (!walk)
		return 0;
	layout = &walk->vm.layout;
	if (!is_imemo(object_flags(walk, iseq), RUBY_IMEMO_ISEQ))
		return fail(walk, WALK_ERROR_NOT_ISEQ);
	body = read_word(walk, iseq + layout->iseq_body);
	key = mix(mix(walk->seed, body), read_word(walk, body + layout->body_encoded));
	return mix(key, (__u64)read_int(walk, body + layout->body_length) << 32 |
				read_int(walk, body + layout->body_first_line)) |
	       1;
}
