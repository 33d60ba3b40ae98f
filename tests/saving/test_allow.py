"""`LossError`, `allow` and `--allow`: where a permission holds, and how often it warns."""

import asyncio
import pickle
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import click
import pytest
from running import run

import dynmsg
from dynmsg._cli import commands
from dynmsg._documents.running import tasks
from dynmsg._errors import collected_warnings
from dynmsg._losses import refuse_unless_allowed


def lose_comments():
    refuse_unless_allowed("comments", "the comments are dropped", file="a.yaml", instead="write to {format:yaml}")


def test_a_refusal_says_what_is_lost_and_how_to_go_ahead():
    with pytest.raises(dynmsg.LossError) as caught:
        lose_comments()
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.kind, error.file) == ("comments", "a.yaml")
    assert str(error) == (
        'a.yaml: the comments are dropped; write to format="yaml", or to go ahead anyway, use dynmsg.allow("comments")'
    )


def test_only_the_named_kind_is_allowed_and_only_in_the_block():
    with dynmsg.allow("unknown"), pytest.raises(dynmsg.LossError):
        lose_comments()
    with dynmsg.allow("comments"), dynmsg.allow("unknown"), pytest.warns(dynmsg.DataWarning):
        lose_comments()
    with pytest.raises(dynmsg.LossError):
        lose_comments()


def test_what_is_allowed_gives_one_warning_even_after_a_quiet_trial():
    with dynmsg.allow("comments"), warnings.catch_warnings(record=True) as given:
        warnings.simplefilter("always")
        with collected_warnings():
            lose_comments()
        lose_comments()
        lose_comments()
    assert [(str(warning.message), warning.message.kind) for warning in given] == [
        ("a.yaml: the comments are dropped", "comments")
    ]


@pytest.mark.parametrize("kind", ["all", "*", "", "unknown,comments", None])
def test_there_is_no_word_for_all_kinds(kind):
    with pytest.raises(dynmsg.ArgumentValueError, match="expected a kind of loss"), dynmsg.allow(kind):
        pass


def test_other_threads_and_tasks_are_not_allowed():
    with dynmsg.allow("comments"), ThreadPoolExecutor() as pool, pytest.raises(dynmsg.LossError):
        pool.submit(lose_comments).result()

    async def allowing():
        with dynmsg.allow("comments"):
            await asyncio.sleep(0.01)

    async def losing():
        lose_comments()

    async def both():
        await asyncio.gather(allowing(), losing())

    with pytest.raises(dynmsg.LossError):
        asyncio.run(both())


@pytest.mark.parametrize("make_pool", [ThreadPoolExecutor, ProcessPoolExecutor])
def test_workers_get_what_is_allowed_now_and_not_what_was_when_they_started(make_pool):
    with make_pool(1) as pool:
        with dynmsg.allow("comments"), pytest.warns(dynmsg.DataWarning) as given:
            list(tasks.in_order([lose_comments] * 3, pool))
        assert [warning.category for warning in given].count(dynmsg.DataWarning) == 1  # Python may warn of the fork.
        with pytest.raises(dynmsg.LossError):
            list(tasks.in_order([lose_comments], pool))


def all_commands(group=commands, words=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from all_commands(command, (*words, name))
        else:
            yield (*words, name)


@pytest.mark.parametrize("words", list(all_commands()), ids=" ".join)
def test_every_command_takes_allow(words):
    assert "--allow KIND[,KIND]" in run(*words, "--help").output
    assert "did you mean unknown" in run(*words, "--allow", "guess,unkown", status=2).output
