/* Generates known_layouts.inc from DWARF, or checks it. See docs/internals/adding-a-ruby.md. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "ruby/arch/abi.h"
#include "ruby/layout/layout_dwarf.h"
#include "ruby/layout/layout_table.h"

#define LINE_WIDTH 96
#define TAB_WIDTH 8
#define MAX_VERSION_PART 999

enum {
	EXIT_USAGE = 2,
	EXIT_DIFFERENT = 3
};

#define AS_NAME(name) #name,
static const char *const field_names[] = { LAYOUT_FIELDS(AS_NAME) };

struct table {
	struct layout_release *rows;
	size_t count, capacity;
};

static const char usage[] =
	"usage: layouts [VERSION=FILE]...          print the table with these releases merged in\n"
	"       layouts --check VERSION=FILE...    show where the table and the files differ\n"
	"FILE is a ruby, a libruby or the output of probe.sh, with DWARF.\n";

static __s32 field(const struct ruby_layout *layout, size_t index)
{
	return ((const __s32 *)layout)[index];
}

/* Returns the FILE of "MAJOR.MINOR.PATCH=FILE", or NULL. */
static const char *parse_argument(const char *text, struct ruby_version *version)
{
	unsigned int *parts[] = { &version->major, &version->minor, &version->patch };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		char *end;
		unsigned long number = strtoul(text, &end, 10);

		if (!isdigit((unsigned char)*text) || number > MAX_VERSION_PART || *end != "..="[i])
			return NULL;
		*parts[i] = number;
		text = end + 1;
	}
	return text;
}

static int read_file(const char *path, struct ruby_layout *layout, struct error *error)
{
	__cleanup(cleanup_fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	Elf *elf;
	int err;

	if (fd < 0)
		return error__system(error, -errno, "cannot open it");
	elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (!elf)
		return error__set(error, -ENOEXEC, "cannot read it: %s", elf_errmsg(-1));
	err = layout_dwarf__read(elf, layout, NULL, error);
	elf_end(elf);
	return err;
}

static int read_argument(const char *argument, struct layout_release *release)
{
	const char *path = parse_argument(argument, &release->version);
	struct error error;

	if (!path) {
		fprintf(stderr, "layouts: '%s' is not VERSION=FILE\n%s", argument, usage);
		return EXIT_USAGE;
	}
	if (read_file(path, &release->layout, &error)) {
		fprintf(stderr, "layouts: %s: %s\n", path, error.what);
		return EXIT_FAILURE;
	}
	release->origin = LAYOUT_FROM_SOURCE;
	return EXIT_SUCCESS;
}

static bool matches_table(const char *argument, const struct layout_release *release)
{
	bool seen, same = true;
	const struct ruby_layout *known = layout_table__find(release->version, &seen);

	if (!known) {
		printf("%s: the table covers %s only\n", argument, known_layouts__series());
		return false;
	}
	for (size_t i = 0; i < ARRAY_SIZE(field_names); i++) {
		if (field(known, i) == field(&release->layout, i))
			continue;
		printf("%s: %s is %d, the table has %d\n", argument, field_names[i],
		       field(&release->layout, i), field(known, i));
		same = false;
	}
	if (same)
		printf("%s: matches %s\n", argument, seen ? "its row" : "the closest row");
	return same;
}

static int check(char **arguments)
{
	int status = EXIT_SUCCESS;

	for (; *arguments; arguments++) {
		struct layout_release release = {};
		int failure = read_argument(*arguments, &release);

		if (failure)
			return failure;
		if (!matches_table(*arguments, &release))
			status = EXIT_DIFFERENT;
	}
	return status;
}

static int compare_releases(const void *left, const void *right)
{
	const struct ruby_version *a = &((const struct layout_release *)left)->version;
	const struct ruby_version *b = &((const struct layout_release *)right)->version;

	return (int)(a->major - b->major) ?: (int)(a->minor - b->minor) ?: (int)(a->patch - b->patch);
}

static void put_row(struct table *table, const struct layout_release *release)
{
	for (size_t i = 0; i < table->count; i++) {
		if (compare_releases(&table->rows[i], release) == 0) {
			table->rows[i] = *release;
			return;
		}
	}
	ARRAY_PUSH(table->rows, table->count, table->capacity, *release);
}

/*
 * A measured row states how it differs from the release before it. Its other fields follow that
 * release, so that a field which is new to the record gets a value there too.
 */
static void update_measured_rows(struct table *table, const struct layout_release *old)
{
	for (size_t row = 1; row < table->count; row++) {
		struct layout_release *release = &table->rows[row];

		if (release->origin != LAYOUT_MEASURED ||
		    !ruby_version__same_series(release->version, release[-1].version))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(field_names); i++)
			if (field(&old[row].layout, i) == field(&old[row - 1].layout, i))
				((__s32 *)&release->layout)[i] = field(&release[-1].layout, i);
	}
}

/* Prints the fields that differ from `base`, or all of them without one, as filled lines. */
static void print_fields(const struct ruby_layout *layout, const struct ruby_layout *base)
{
	size_t column = LINE_WIDTH;

	for (size_t i = 0; i < ARRAY_SIZE(field_names); i++) {
		char text[LINE_WIDTH];
		size_t length;

		if (base && field(base, i) == field(layout, i))
			continue;
		length = snprintf(text, sizeof(text), ".%s = %d", field_names[i], field(layout, i));
		if (base || i)
			putchar(',');
		if (column + length + 2 > LINE_WIDTH) {
			printf("%s\n\t%s", base ? "" : " \\", text);
			column = TAB_WIDTH + length;
		} else {
			column += printf(" %s", text) + 1;
		}
	}
}

static void print_table(const struct table *table)
{
	const struct ruby_version *last = &table->rows[table->count - 1].version;
	const struct layout_release *base = NULL;

	printf("/* Generated by tools/layouts for %s with glibc. "
	       "See docs/internals/adding-a-ruby.md. */\n",
	       abi__name());
	printf("#define KNOWN_SERIES \"%u.%u to %u.%u\"\n", table->rows->version.major,
	       table->rows->version.minor, last->major, last->minor);
	for (const struct layout_release *row = table->rows; row < table->rows + table->count;
	     row++) {
		if (!base || !ruby_version__same_series(base->version, row->version)) {
			base = row;
			printf("\n#define SERIES_%u_%u", row->version.major, row->version.minor);
			print_fields(&row->layout, NULL);
			putchar('\n');
		}
		printf("RELEASE(%u, %u, %u, %s", row->version.major, row->version.minor,
		       row->version.patch,
		       row->origin == LAYOUT_MEASURED ? "MEASURED" : "FROM_SOURCE");
		print_fields(&row->layout, &base->layout);
		puts(")");
	}
}

static int merge(struct table *table, char **arguments)
{
	size_t count;
	const struct layout_release *old = known_layouts__list(&count);
	struct table known;

	table->rows = memcpy(xcalloc(count, sizeof(*old)), old, count * sizeof(*old));
	table->count = table->capacity = count;
	for (; *arguments; arguments++) {
		struct layout_release release = {};
		int failure = read_argument(*arguments, &release);

		if (failure)
			return failure;
		put_row(table, &release);
	}
	/* Until they are sorted, the first rows line up with the old ones. */
	known = (struct table){ .rows = table->rows, .count = count };
	update_measured_rows(&known, old);
	qsort(table->rows, table->count, sizeof(*table->rows), compare_releases);
	print_table(table);
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	struct table table = {};
	int status;

	elf_version(EV_CURRENT);
	if (argc == 2 && strcmp(argv[1], "--help") == 0)
		status = fputs(usage, stdout) < 0;
	else if (argc > 2 && strcmp(argv[1], "--check") == 0)
		status = check(argv + 2);
	else
		status = merge(&table, argv + 1);
	free(table.rows);
	if (fflush(stdout) || ferror(stdout)) {
		perror("layouts: cannot write");
		return EXIT_FAILURE;
	}
	return status;
}
