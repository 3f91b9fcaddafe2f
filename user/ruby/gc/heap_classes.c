#include "ruby/gc/heap_classes.h"

#include <stdlib.h>
#include <string.h>

#include "ruby/gc/heap_pages.h"
#include "ruby/vm/walker.h"
#include "ruby_constants.h"
#include "util/interner.h"
#include "util/number_map.h"

#define MAX_ANCESTORS 1000
#define MAX_KNOWN_CLASSES (1 << 18) /* since each object can have its own */
#define MAX_NAMES (1 << 16)
#define PAGES_PER_PROGRESS 256
#define INTERNAL "(internal objects)"
#define UNREADABLE "(unreadable)"

struct heap_count {
	const struct live_vm *vm;
	struct walker *walker;
	struct heap_classes classes;
	struct interner names;	      /* numbered as the items are */
	struct number_map of_address; /* a class's item, plus one */
	uint32_t internal;
};

static uint64_t word_at(const struct heap_count *count, uint64_t address)
{
	return memory__word(&count->vm->memory, address);
}

static uint32_t item_named(struct heap_count *count, const char *name)
{
	struct heap_classes *classes = &count->classes;
	uint32_t item;

	name = classes->count < MAX_NAMES ? name : "(other classes)";
	item = interner__add_string(&count->names, name);
	if (item == classes->count)
		ARRAY_PUSH(classes->items, classes->count, classes->capacity,
			   (struct heap_class){ .name = xstrdup(name) });
	return item;
}

/* As `Object#class`, this passes over singleton classes and included modules. */
static uint32_t name_class(struct heap_count *count, uint64_t class)
{
	const struct ruby_layout *layout = &count->vm->vm->layout;
	bool is_anonymous = false;

	for (int step = 0; class && step < MAX_ANCESTORS; step++) {
		uint64_t flags = word_at(count, class);

		if ((flags & RUBY_T_MASK) == RUBY_T_CLASS && !(flags & layout->singleton_flag)) {
			__cleanup(cleanup_free) char *name =
				walker__class_name(count->walker, class);
			__cleanup(cleanup_free) char *whole =
				name ? xasprintf("%s%s",
						 is_anonymous ? "anonymous subclass of " : "", name)
				     : NULL;

			if (whole)
				return item_named(count, whole);
			is_anonymous = true;
		} else if ((flags & RUBY_T_MASK) != RUBY_T_CLASS &&
			   (flags & RUBY_T_MASK) != RUBY_T_ICLASS) {
			break;
		}
		class = word_at(count, class + layout->class_super);
	}
	return item_named(count, UNREADABLE);
}

/* ObjectSpace hides a class's singleton class until that has one of its own. */
static bool is_hidden_singleton(const struct heap_count *count, const struct heap_object *object)
{
	const struct ruby_layout *layout = &count->vm->vm->layout;

	return (object->flags & layout->singleton_flag) &&
	       (word_at(count, word_at(count, object->address + layout->class_attached)) &
		RUBY_T_MASK) == RUBY_T_CLASS &&
	       word_at(count, object->class + layout->class_attached) != object->address;
}

static uint32_t item_of(struct heap_count *count, const struct heap_object *object)
{
	uint64_t type = object->flags & RUBY_T_MASK;
	uint32_t known;

	if (type >= RUBY_T_IMEMO || !object->class ||
	    (type == RUBY_T_CLASS && is_hidden_singleton(count, object)))
		return count->internal;
	known = number_map__get(&count->of_address, object->class);
	if (known)
		return known - 1;
	if (count->of_address.count == MAX_KNOWN_CLASSES)
		number_map__free(&count->of_address);
	known = name_class(count, object->class);
	number_map__set(&count->of_address, object->class, known + 1);
	return known;
}

static void add_object(const struct heap_object *object, void *context)
{
	struct heap_count *count = context;
	uint32_t item = item_of(count, object);

	count->classes.items[item].count++;
	count->classes.items[item].old += object->is_old;
	count->classes.items[item].bytes += object->slot_bytes;
}

static void ignore_record(const void *record, void *context)
{
	(void)record, (void)context;
}

static int most_bytes_first(const void *left, const void *right)
{
	const struct heap_class *a = left, *b = right;

	return COMPARE(b->bytes, a->bytes) ?: strcmp(a->name, b->name);
}

static struct heap_classes count_pages(const struct live_vm *vm, const struct heap_pages *pages,
				       struct heap_progress progress)
{
	__cleanup(cleanup_walker) struct walker *walker =
		walker__new(vm, &(struct walker_output){ .send = ignore_record });
	struct heap_count count = { .vm = vm, .walker = walker };

	count.internal = item_named(&count, INTERNAL);
	for (size_t i = 0; i < pages->count; i++) {
		if (i && i % PAGES_PER_PROGRESS == 0)
			progress.show((double)i / (double)pages->count, progress.context);
		count.classes.pages_missed +=
			!heap_pages__visit(&vm->memory, pages->items[i], add_object, &count);
	}
	interner__free(&count.names);
	number_map__free(&count.of_address);
	SORT(count.classes.items, count.classes.count, most_bytes_first);
	return count.classes;
}

static bool has_ractors(const struct live_vm *vm)
{
	__cleanup(vm_threads__free) struct vm_threads threads = vm_threads__list(vm);
	int32_t field = vm->vm->layout.thread_ractor;

	return threads.count &&
	       memory__word(&vm->memory, threads.items[0].address + field) !=
		       memory__word(&vm->memory, threads.items[threads.count - 1].address + field);
}

static uint64_t growth_of(const uint64_t *before, const uint64_t *after, enum gc_stat stat)
{
	return after[stat] > before[stat] ? after[stat] - before[stat] : 0;
}

const char *heap_classes__why_unsupported(const struct ruby_vm *vm, const struct gc_stats *stats)
{
	if (vm->unverified & VM_HEAP)
		return "its Ruby is newer than this rbloupe, which cannot verify how it keeps its "
		       "heap";
	return stats && vm->layout.class_path != LAYOUT_ABSENT
		       ? NULL
		       : "that needs Ruby 3.3 or later, with its default collector";
}

struct heap_classes heap_classes__count(const struct live_vm *vm, const struct gc_stats *stats,
					struct heap_progress progress)
{
	uint64_t before[GC_STAT_COUNT], after[GC_STAT_COUNT];
	struct heap_classes classes = { .reason = "its list of pages could not be read" };
	struct heap_pages pages = { 0 };
	const char *unsupported = heap_classes__why_unsupported(vm->vm, stats);
	bool was_marking;

	if (unsupported)
		return (struct heap_classes){ .reason = unsupported };
	was_marking = gc_stats__is_marking(vm);
	if (gc_stats__read(stats, &vm->memory, vm->bias, before) &&
	    heap_pages__list(&pages, stats, &vm->memory, vm->bias))
		classes = count_pages(vm, &pages, progress);
	free(pages.items);
	if (classes.reason)
		return classes;
	if (!gc_stats__read(stats, &vm->memory, vm->bias, after) ||
	    2 * classes.pages_missed > pages.count) {
		heap_classes__free(&classes);
		return (struct heap_classes){
			.reason = "it ended, or most of its pages could not be read"
		};
	}
	classes.gc_count = after[GC_STAT_count];
	classes.major_gc_count = after[GC_STAT_major_gc_count];
	classes.met_major_gc = was_marking || gc_stats__is_marking(vm) ||
			       growth_of(before, after, GC_STAT_major_gc_count);
	classes.has_ractors = has_ractors(vm);
	classes.allocated = growth_of(before, after, GC_STAT_total_allocated_objects);
	classes.freed = growth_of(before, after, GC_STAT_total_freed_objects);
	classes.gcs = growth_of(before, after, GC_STAT_count);
	return classes;
}

void heap_classes__free(struct heap_classes *classes)
{
	for (size_t i = 0; i < classes->count; i++)
		free(classes->items[i].name);
	free(classes->items);
}
