import numpy as np
import pandas as pd
import pytest
import torch

from alframe import InputError, Pool, compare, evaluate
from alframe.data.rivals import aligned
from alframe.oracles import StoredLabels

SIZE = 60
FRAME = pd.DataFrame({"guess": np.arange(SIZE) % 3, "site": np.repeat(["north", "south"], SIZE // 2)})
FRAME["truth"] = np.where(FRAME.site == "north", FRAME.guess + 1, FRAME.guess)
FRAME["image"] = [f"{row}.png" for row in range(SIZE)]
NAMED = FRAME.set_axis([f"r{row}" for row in range(SIZE)])
ORDERS = {"shuffled": np.random.default_rng(0).permutation(SIZE), "reversed": slice(None, None, -1)}
ORDERS["split"] = ORDERS["shuffled"][:40]


def census(pool, frame, **options):
    return evaluate(pool, lambda rows: frame.truth.to_numpy()[rows], len(pool), **options)


def errors(groups):
    return [groups[site].value for site in ("north", "south")]


@pytest.mark.parametrize("order", ORDERS.values(), ids=ORDERS)
def test_groups_are_matched_by_index_or_by_id(order):
    part = NAMED.iloc[order]
    for pool in (Pool(predictions=part.guess), Pool(predictions=part.guess.to_numpy(), ids=[*part.index])):
        assert errors(census(pool, part).by_group(NAMED.site)) == [1, 0]
        assert errors(census(pool, part).by_group(NAMED.site.to_dict())) == [1, 0]


@pytest.mark.parametrize("order", ["shuffled", "reversed"])
def test_a_default_index_against_a_reordered_one_is_refused(order):
    mixed = FRAME.iloc[ORDERS[order]]
    for own, other in ((mixed, FRAME), (FRAME, mixed)):
        result = census(Pool(predictions=own.guess), own)
        assert errors(result.by_group(own.site)) == [1, 0]
        with pytest.raises(InputError, match="another order"):
            result.by_group(other.site)
        with pytest.raises(InputError, match="two orders"):
            compare([Pool(predictions=own.guess), Pool(predictions=other.guess)], None, 10)
        with pytest.raises(InputError, match="two orders"):
            Pool(predictions=own.guess, clusters=other.site)


def test_a_split_keeps_matching_by_place_where_nothing_contradicts_it():
    part = FRAME.iloc[ORDERS["split"]]
    for pool in (Pool(predictions=part.guess), Pool(predictions=part.guess.to_numpy(), ids=range(1, 41))):
        result = evaluate(pool, lambda rows: part.truth.iloc[rows.numpy()], 40, batch_size=7)
        assert errors(result.by_group(part.site)) == [1, 0]
        assert errors(result.by_group(part.site.reset_index(drop=True))) == [1, 0]
    assert pool.align(part.site, "the groups")[1] == "place"


def test_an_oracle_that_looks_row_numbers_up_in_the_index_is_refused():
    mixed = FRAME.iloc[ORDERS["shuffled"]]
    with pytest.raises(InputError, match="does not match the pool's index"):
        evaluate(Pool(predictions=mixed.guess), lambda rows: mixed.truth[rows.numpy()], 20)


def test_an_index_that_repeats_is_matched_only_as_it_stands():
    twice = pd.concat([FRAME[:30], FRAME[30:].reset_index(drop=True)])
    result = census(Pool(predictions=twice.guess), twice)
    assert errors(result.by_group(twice.site)) == errors(result.by_group(FRAME.site)) == [1, 0]
    with pytest.raises(InputError, match="repeats a name"):
        result.by_group(twice.site[::-1])


def test_known_labels_are_found_by_index_by_id_or_by_row_number():
    mixed, named = FRAME.iloc[ORDERS["shuffled"]], NAMED.iloc[ORDERS["shuffled"]]
    labels = mixed.guess[:20]
    for pool, known in [
        (Pool(predictions=mixed.guess), (labels.index, labels)),
        (Pool(predictions=mixed.guess), labels),
        (Pool(predictions=mixed.guess), (np.arange(20), labels.to_numpy())),
        (Pool(predictions=mixed.guess.to_numpy(), ids=named.index), named.guess[:20].to_dict()),
        (Pool(predictions=mixed.guess.to_numpy(), ids=mixed.index.to_numpy()), labels.rename_axis("id")),
    ]:
        assert pool.locate(known, "known")[0].tolist() == [*range(20)]
        assert evaluate(pool, pytest.fail, 0, known=known, known_at_random=True).value == 0


def test_keys_that_could_be_ids_or_row_numbers_are_refused():
    pool = Pool(predictions=FRAME.guess.to_numpy(), ids=np.arange(SIZE) + 1)
    with pytest.raises(InputError, match="could be ids or row numbers"):
        pool.locate({3: 0, 4: 1}, "known")
    with pytest.raises(InputError, match="'x', which is no id"):
        pool.locate({"x": 0}, "known")


@pytest.mark.parametrize(
    ("by", "make"),
    [
        ("index", lambda frame: Pool(predictions=frame.guess)),
        ("id", lambda frame: Pool(predictions=frame.guess.to_numpy(), ids=[*frame.index])),
        ("column", lambda frame: Pool(predictions=frame.guess.to_numpy(), extras={"image": [*frame.image]})),
    ],
)
def test_rivals_and_a_next_model_are_brought_to_one_order(by, make):
    old, new = make(NAMED), make(NAMED.iloc[ORDERS["shuffled"]])
    pools, found = aligned([old, new])
    assert found == by
    assert pools[1].predictions.tolist() == NAMED.guess.tolist()
    assert census(old, NAMED).for_model(new).value == 0.5


def test_a_rival_with_no_names_is_refused_among_rivals_in_two_orders():
    pools = [Pool(predictions=one) for one in (NAMED.guess.to_numpy(), NAMED.guess, NAMED.guess[::-1])]
    with pytest.raises(InputError, match="give every pool ids"):
        aligned(pools)


@pytest.mark.parametrize(("column", "ids"), [("image", range(SIZE)), ("site", None)])
def test_a_shared_column_that_contradicts_the_match_is_refused(column, ids):
    pools = [
        Pool(predictions=frame.guess.to_numpy(), ids=ids, extras={column: frame[column].to_numpy()})
        for frame in (FRAME, FRAME[::-1])
    ]
    with pytest.raises(InputError, match=f"different orders: one's {column}"):
        aligned(pools)


def test_extras_are_copied_and_follow_a_subset():
    cost = np.arange(SIZE) / 2
    pool = Pool(predictions=FRAME.guess, extras={"cost": cost, "site": FRAME.site, "votes": torch.eye(SIZE)})
    cost[:] = 0
    part = pool.subset(torch.tensor([59, 2])).extras
    assert torch.equal(part["cost"], torch.tensor([29.5, 1.0]).double())
    assert (part["site"].tolist(), part["votes"].argmax(1).tolist()) == (["south", "north"], [59, 2])
    with pytest.raises(InputError, match=r"extras\['cost'\] has 3"):
        Pool(predictions=FRAME.guess, extras={"cost": [1, 2, 3]})


def test_the_fingerprint_changes_with_any_one_entry_or_the_order():
    probs, ids = np.linspace(0, 1, 3000), [f"r{row}" for row in range(3000)]
    variants = [{}, {"probs": probs[::-1]}, {"ids": [*ids[:-1], "last"]}, {"extras": {"text": ids}}]
    variants += [{"probs": np.where(np.arange(3000) == row, 0.25, probs)} for row in (0, 1, 1500, 2999)]
    found = [[Pool(**{"probs": probs, "ids": ids} | one).fingerprint for one in variants] for _ in range(2)]
    assert found[0] == found[1]
    assert len(set(found[0])) == len(variants)


def test_stored_labels_in_another_order_than_the_pool_are_refused():
    pool = Pool(predictions=NAMED.guess)
    assert evaluate(pool, StoredLabels(NAMED.guess), 20).value == 0
    with pytest.raises(InputError, match="does not match the pool's index"):
        evaluate(pool, StoredLabels(NAMED.guess[::-1]), 20)


def test_ids_that_only_count_do_not_overrule_the_index():
    with pytest.raises(InputError, match="two orders"):
        aligned([Pool(predictions=frame.guess, ids=range(SIZE)) for frame in (FRAME, FRAME[::-1])])


@pytest.mark.parametrize("budget", [20, SIZE])
def test_an_oracle_on_a_shuffled_copy_of_the_pools_table_is_refused(budget):
    mixed = FRAME.iloc[ORDERS["shuffled"]]
    with pytest.raises(InputError, match="another order"):
        evaluate(Pool(predictions=FRAME.guess), lambda rows: mixed.truth.iloc[rows.numpy()], budget)
