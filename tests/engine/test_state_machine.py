"""Any order of edits, arming, pauses, claims, crashes and recovery, judged by the network."""

from collections import Counter
from contextlib import suppress
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from campaigns import clocks
from campaigns.editing import placement_cancel, placement_move, release_revise
from campaigns.ledger import changing
from campaigns.models import Placement, RemotePost, Rendering
from campaigns.pauses.resuming import Choice, Choices, pause_resume
from campaigns.pauses.stopping import pause_start
from campaigns.states import ARMED, Event, State
from channels import http
from channels.errors import Refused
from channels.failures import Unknown
from channels.sandbox import Fault
from publishing.dispatcher import claim, wider_pass
from publishing.jobs import Room
from publishing.once import publish_due
from publishing.outcomes import SendJob
from publishing.reconciliation import reconciliations_begin
from publishing.sending import sends_begin
from tests.factories import TESTER, arm, connect, draft, fresh

KINDS = ["mastodon", "bluesky", "sandbox"]
FAULTS = [
    None,
    None,
    Fault.LOSE_REPLY,
    Fault.RESET,
    Fault.LATE,
    Fault.ERROR_AFTER,
    Fault.RATE_LIMIT,
    Fault.REJECT,
]
any_of = st.integers(0, 5)


def pick(items, index):
    return items[index % len(items)]


class Desk(RuleBasedStateMachine):
    network = clock = None
    examples = 0
    reached = Counter()

    def __init__(self):
        super().__init__()
        self.rollback = transaction.atomic()
        self.rollback.__enter__()
        Desk.examples += 1
        self.names = {kind: f"{kind}{self.examples}" for kind in KINDS}
        self.accounts = [connect(self.network, kind, name) for kind, name in self.names.items()]
        self.placements, self.approved, self.edits = [], set(), 0
        self.begun, self.called = [], []  # a worker's jobs, before and after their call
        self.slow = []  # calls that were given up on, and that the network has yet to act on
        # What people have decided, kept apart from the engine's own idea of it.
        self.wanted, self.switched_off, self.pauses = set(), set(), {}
        self.chief = User.objects.create_superuser("chief")

    def posts(self):
        return [post for name in self.names.values() for post in self.network.posts(name)]

    # People

    @initialize(threads=st.lists(st.booleans(), min_size=4, max_size=4))
    def plan_and_arm(self, threads):
        for number, thread in enumerate(threads):
            rest = [f"{number}/1 rest"] * thread
            self.placements.append(
                draft(pick(self.accounts, number), f"{number}/0 new", thread=rest)
            )
            self.approve(number)

    @rule(index=any_of)
    def approve(self, index):
        with suppress(Refused):
            placement = fresh(pick(self.placements, index))
            if placement.state == State.DRAFT:
                arm(placement)
                self.approved.update(placement.frozen.parts)
                self.wanted.add(placement.pk)

    @rule(index=any_of)
    def edit(self, index):
        placement = pick(self.placements, index)
        self.edits += 1
        text = f"{self.placements.index(placement)}/0 edit {self.edits}"
        with suppress(Refused), transaction.atomic():
            Rendering.objects.filter(pk=placement.rendering_id).update(text=text)
            release_revise(placement.release, TESTER)
            self.wanted.discard(placement.pk)

    @rule(index=any_of, act=st.sampled_from(["cancel", "editor moves", "approver moves"]))
    def change(self, index, act):
        with suppress(Refused), changing(TESTER) as changes:
            placement = (
                Placement.objects.locked().with_copy().get(pk=pick(self.placements, index).pk)
            )
            if act == "cancel":
                placement_cancel(changes, placement)
            else:
                when = clocks.when_resolve(clocks.now() + timedelta(seconds=20), "UTC")
                placement_move(changes, placement, when, by_approver=act == "approver moves")
            if act != "approver moves":
                self.wanted.discard(placement.pk)

    @rule(kind=st.sampled_from(KINDS), act=st.sampled_from(["off", "on", "revoke", "expire"]))
    def touch_account(self, kind, act):
        if act == "revoke":
            self.network.revoke(self.names[kind])
        elif act == "expire":
            self.network.expire_sessions(self.names[kind])
        else:
            account = connect(self.network, kind, self.names[kind], enabled=act == "on")
            (self.switched_off.discard if act == "on" else self.switched_off.add)(account.pk)

    @rule(index=st.none() | any_of)
    def pause(self, index):
        account = None if index is None else pick(self.accounts, index)
        self.pauses[account] = pause_start(self.chief, "News", account=account)

    @precondition(lambda self: self.pauses)
    @rule(index=any_of, choice=st.sampled_from(list(Choice)))
    def resume(self, index, choice):
        pause_resume(self.pauses.pop(pick(list(self.pauses), index)), self.chief, Choices(choice))

    # The engine

    @rule()
    def claim_only(self):
        claim(wake=False)

    @rule()
    def begin(self):
        claim(wake=False)
        for job in sends_begin(Room(9, 18))[0]:
            assert job.placement.pk in self.wanted
            assert job.placement.account_id not in self.switched_off
            assert not self.pauses.keys() & {None, job.placement.account}
            self.begun.append(job)
        self.begun += reconciliations_begin(Room(9, 18), clocks.now())

    @precondition(lambda self: self.begun)
    @rule(index=any_of, fault=st.sampled_from(FAULTS))
    def call(self, index, fault):
        self.begun.remove(job := pick(self.begun, index))
        if fault == Fault.LATE:
            if isinstance(job, SendJob) and job.attempt.publishes and job.send_by > http.ticks():
                self.slow.append(job)
            job.result = Unknown("No answer.")
            return self.called.append(job)
        if fault:
            self.network.fail(fault)
        with http.limits(send_by=job.send_by, until=job.until):
            job.result = job.call()
        self.network.heal()
        self.called.append(job)

    @precondition(lambda self: self.called)
    @rule(index=any_of)
    def record(self, index):
        self.called.remove(job := pick(self.called, index))
        job.record([job])

    @rule(faults=st.lists(st.sampled_from(FAULTS), min_size=1, max_size=3))
    def work(self, faults):
        for fault in faults:
            self.begin()
            while self.begun:
                self.call(0, fault)
            while self.called:
                self.record(0)

    @precondition(lambda self: self.begun or self.called)
    @rule()
    def crash(self):
        self.begun, self.called = [], []

    @rule(seconds=st.sampled_from([31, 130, 400, 700]))
    def wait_and_recover(self, seconds):
        self.store_late()
        self.clock.shift(seconds)
        for job in self.begun:  # its worker was frozen meanwhile
            job.send_by, job.until = job.send_by - seconds, job.until - seconds
        wider_pass(wake=False)

    def store_late(self):
        while self.slow:
            self.slow.pop().call()

    @invariant()
    def no_part_is_out_twice_or_unapproved(self):
        posts = self.posts()
        assert max(Counter(post.text.split()[0] for post in posts).values(), default=1) == 1
        assert {post.text for post in posts} <= self.approved
        assert set(RemotePost.objects.values_list("remote_id", flat=True)) <= {p.id for p in posts}

    @invariant()
    def a_post_is_on_record_or_in_doubt(self):
        recorded = set(RemotePost.objects.values_list("remote_id", flat=True))
        for post in self.posts():
            if post.id not in recorded:
                placement = fresh(self.placements[int(post.text.split("/")[0])])
                assert placement.state in (State.SENDING, State.UNKNOWN)

    def teardown(self):
        try:
            self.store_late()
            for kind, name in self.names.items():
                connect(self.network, kind, name)
            while self.pauses:
                self.resume(0, Choice.SHIFT)
            for seconds in (700, 700, 700, 3 * 86400):  # the last for what was re-slotted
                self.clock.shift(seconds)
                publish_due()
            self.no_part_is_out_twice_or_unapproved()
            assert RemotePost.objects.count() == len(self.posts())
            for placement in map(fresh, self.placements):
                assert placement.state not in (*ARMED, State.SENDING, State.UNKNOWN)
                assert placement.ledger.last().new_state == placement.state
                self.reached.update(placement.ledger.values_list("event", flat=True))
        finally:
            transaction.set_rollback(True)
            self.rollback.__exit__(None, None, None)


def test_no_history_duplicates_or_loses_a_post(db, network, clock):
    network.honour_keys = False
    Desk.network, Desk.clock = network, clock
    seeded = settings(
        derandomize=True,
        database=None,
        max_examples=30,
        stateful_step_count=30,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Desk, settings=seeded)
    hard_paths = {Event.UNKNOWN, Event.ABSENT, Event.BLOCKED, Event.EDITED, Event.PART_PUBLISHED}
    assert hard_paths <= set(Desk.reached)
