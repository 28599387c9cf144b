"""A sequence's way through review: submit, send back, arm."""

from django.contrib.auth.models import AnonymousUser, User
from django.db import transaction
from django.db.models import QuerySet

from campaigns import bulk
from campaigns.ledger import Changes, changing
from campaigns.models import ReviewNote, Sequence
from campaigns.review import Item, Review, sequence_review, sequences_review
from campaigns.states import Event, State
from channels.actors import Actor
from channels.errors import Refused

Person = User | AnonymousUser


class NotArmed(Refused):
    """Carries the reviews, so that the caller can show what was refused."""

    def __init__(self, reviews: list[Review], *problems: str) -> None:
        super().__init__(*problems)
        self.reviews = reviews


def may_arm(user: Person) -> bool:
    return user.is_staff and user.has_perm("campaigns.arm_sequence")


def require_approver(user: Person) -> None:
    if not may_arm(user):
        raise Refused(
            f"{user} does not have the right to arm: that takes active staff in Approver."
        )


@transaction.atomic
def sequence_submit(sequence: Sequence, user: Person, comment: str = "") -> None:
    if not user.has_perm("campaigns.change_sequence"):
        raise Refused(f"{user} does not have the right to submit sequences.")
    review = sequence_review(sequence)
    if not review.items:
        raise Refused(f"{sequence} has no draft placements to review.")
    if review.errors:
        raise Refused(*review.errors)
    _hand_over(sequence, Sequence.Stage.SUBMITTED, user, comment)


@transaction.atomic
def sequence_send_back(sequence: Sequence, user: Person, comment: str) -> None:
    require_approver(user)
    if not comment.strip():
        raise Refused("Say what should change: the editor will see only your comment.")
    if not sequence.placements.filter(state=State.DRAFT).exists():
        raise Refused(f"{sequence} has no draft placements to send back.")
    _hand_over(sequence, Sequence.Stage.SENT_BACK, user, comment)


def _hand_over(sequence: Sequence, stage: Sequence.Stage, user: Person, comment: str) -> None:
    sequence.stage = stage
    sequence.save(update_fields=["stage"])
    sequence.notes.create(actor=user.get_username(), act=stage.value, comment=comment.strip())


def sequences_arm(
    sequences: QuerySet[Sequence],
    user: Person,
    *,
    accept_warnings: bool = False,
    fingerprint: str | None = None,
    comment: str = "",
) -> list[Review]:
    """Freeze and schedule every draft of these sequences, or none. Arming again adds nothing.

    A page that showed one sequence's review gives that review's `fingerprint`.
    """
    require_approver(user)
    with changing(Actor.of(user)) as changes:
        reviews = sequences_review(sequences, lock=True)
        if fingerprint is not None and [fingerprint] != [review.fingerprint for review in reviews]:
            raise NotArmed(reviews, "This has changed since you opened it. Look again, then arm.")
        if errors := [error for review in reviews for error in review.errors]:
            raise NotArmed(reviews, *errors, "Nothing was armed.")
        if not accept_warnings and (warnings := [w for review in reviews for w in review.warnings]):
            raise NotArmed(reviews, *warnings, "Nothing was armed: these warnings need accepting.")

        armed = [review for review in reviews if review.items]
        notes = []
        for review in armed:
            for item in review.items:
                _arm(changes, item)
            note = {"act": ReviewNote.Act.ARMED, "comment": comment, "left_out": review.left_out}
            notes.append(ReviewNote(sequence=review.sequence, actor=changes.actor.name, **note))
        bulk.insert(notes)
        # It stays submitted, so that a later change is at once waiting for review.
        Sequence.objects.filter(pk__in=[review.sequence.pk for review in armed]).update(
            stage=Sequence.Stage.SUBMITTED, armed_at=changes.now
        )
    return reviews


def _arm(changes: Changes, item: Item) -> None:
    placement, account = item.placement, item.placement.account
    payload = item.content.to_json()
    changes.move(
        placement,
        State.SCHEDULED,
        Event.ARMED,
        data={"payload": payload, "instant": str(placement.instant), "warnings": item.warnings},
        payload=payload,
        identity=account.identity,
        window_seconds=placement.sequence.window_seconds,
        outdated=False,
        not_before=None,
        retries=0,
        refreshed_at=None,
        handles={},
        unanswered_since=None,
        cleared_at=None,
    )
    if cause := account.cause:
        changes.move(placement, State.BLOCKED, Event.BLOCKED, account.cause_reason, cause=cause)
