#include "match/tally.h"

struct sxt_error *sxt_pairing_tally_join(struct sxt_pairing_tally *tally, struct sxt_team *team)
{
    if (!team)
        return NULL;
    SXT_AUTO(sxt_text) struct sxt_text all = {0};
    SXT_PUT(&all, struct sxt_pairing_tally, *tally);
    SXT_TRY(sxt_team_gather_all(team, &all));
    *tally = SXT_EMPTY_TALLY;
    for (struct sxt_str rest = sxt_packed(&all); rest.length;) {
        struct sxt_pairing_tally part = SXT_GET(&rest, struct sxt_pairing_tally);
        tally->total += part.total;
        tally->contested_total += part.contested_total;
        tally->newest_total += part.newest_total;
        tally->open_since += part.open_since;
        tally->pairs += part.pairs;
        tally->open += part.open;
        tally->unmatched[0] += part.unmatched[0];
        tally->unmatched[1] += part.unmatched[1];
        tally->contested += part.contested;
        tally->crossed += part.crossed;
        tally->differing += part.differing;
        tally->least_contested = SXT_MIN(tally->least_contested, part.least_contested);
        tally->most_uncontested = SXT_MAX(tally->most_uncontested, part.most_uncontested);
        tally->first_stray_start = SXT_MIN(tally->first_stray_start, part.first_stray_start);
        tally->last_stray_end = SXT_MAX(tally->last_stray_end, part.last_stray_end);
        tally->lossy |= part.lossy;
    }
    return NULL;
}
