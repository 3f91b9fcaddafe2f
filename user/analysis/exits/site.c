#include "analysis/exits/site.h"

#include "profile/names.h"

/* An index packs a site into the first parts of a key, and has the last for a detail. */
#define DETAIL (TALLY_KEY_PARTS - 1)

struct tally_row site__of(const struct profile *profile, const struct count *count, uint32_t what,
			  uint64_t amount)
{
	const struct frame *frame = profile__leaf(profile, count->key.stack);

	return (struct tally_row){ { what, frame->label, frame->path, (uint64_t)frame->line },
				   amount };
}

char *site__location(const struct profile *profile, const struct tally_row *site)
{
	return names__location(profile__name(profile, site->key[SITE_PATH]),
			       (int64_t)site->key[SITE_LINE]);
}

static struct tally_row index_row(const struct tally_row *site, uint64_t detail)
{
	const uint64_t *key = site->key;

	return (struct tally_row){ { key[SITE_INSN] << 32 | key[SITE_LABEL], key[SITE_PATH],
				     key[SITE_LINE], detail },
				   site->count };
}

void site_index__add(struct tally *index, const struct tally_row *site, uint64_t detail)
{
	tally__add(index, index_row(site, detail));
}

struct tally site_index__details(const struct tally *index, const struct tally_row *site)
{
	struct tally_row wanted = index_row(site, 0);
	size_t at = tally__first_from(index, &wanted) - index->rows;
	struct tally details = { 0 };

	for (; at < index->count &&
	       memcmp(index->rows[at].key, wanted.key, DETAIL * sizeof(*wanted.key)) == 0;
	     at++)
		TALLY_ADD(&details, index->rows[at].count, index->rows[at].key[DETAIL]);
	tally__rank(&details);
	return details;
}
