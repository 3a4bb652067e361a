"""The harnesses and runtimes of one profile and region. Browsing them opens no shell."""

import asyncio
import contextlib
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from agentcore_tui.background import spawn
from agentcore_tui.clock import Clock
from agentcore_tui.errors import AmbiguousNameError, NotFoundError, UserError
from agentcore_tui.model import DEFAULT_ENDPOINT, Arn, Kind, Target, parse_arn
from agentcore_tui.protocol.failures import Cause, Failure, FailureError, Recovery
from agentcore_tui.text import printable, trimmed
from agentcore_tui.workspace.gateway import Gateway, managed_runtime_name, refuse_runtime_of

_RESOURCE_ID = re.compile(r"\w+-[a-zA-Z0-9]{10}", re.ASCII)
_RETRY_SECONDS = 8.0
_UNSETTLED_SECONDS = 60.0

NO_REGION = Failure(
    Cause.NO_REGION,
    Recovery.NONE,
    "No AWS region is set.",
    "Pass --region or set AWS_REGION. `agentcore-tui --demo` needs no AWS account.",
)


@dataclass(frozen=True)
class Listing:
    targets: list[Target] = field(default_factory=list)
    failure: Failure | None = None
    loading: bool = False


class Directory:
    def __init__(
        self,
        gateway: Gateway,
        clock: Clock,
        profile: str | None,
        region: str | None,
        on_change: Callable[[], None],
    ) -> None:
        self._gateway = gateway
        self._clock = clock
        self._on_change = on_change
        self._browsing: asyncio.Task[None] | None = None
        self.profile = profile
        self.region = region
        self.listings = dict.fromkeys(Kind, Listing(loading=True))
        self.other_endpoints: dict[Arn, list[str]] = {}
        self._unfolded: set[Arn] = set()

    @property
    def targets(self) -> list[Target]:
        return [target for listing in self.listings.values() for target in listing.targets]

    @property
    def account(self) -> str | None:
        listed = (listing.targets for listing in self.listings.values() if listing.targets)
        return next((targets[0].arn.account for targets in listed), None)

    def browse(self, profile: str | None, region: str | None) -> None:
        """List in the background, and keep at it while the answer is likely to change."""
        self.close()
        if (profile, region) != (self.profile, self.region) or not self.targets:
            self.listings = dict.fromkeys(Kind, Listing(loading=True))
        self.profile, self.region = profile, region
        self.other_endpoints = {}
        self._browsing = spawn(self._keep_listing())
        self._on_change()

    def reload(self) -> None:
        self._gateway.try_afresh()
        self.browse(self.profile, self.region)

    def close(self) -> None:
        if self._browsing:
            self._browsing.cancel()

    async def _keep_listing(self) -> None:
        has_listed = False
        while True:
            await self.load()
            if self.targets and not has_listed:
                has_listed = True
                await asyncio.gather(*map(self.unfold, self._unfolded))
            failures = [listing.failure for listing in self.listings.values() if listing.failure]
            if any(failure.recovery is not Recovery.NONE for failure in failures):
                await self._clock.sleep(_RETRY_SECONDS)
            elif any(target.status.endswith("ING") for target in self.targets):
                await self._clock.sleep(_UNSETTLED_SECONDS)
            else:
                return

    async def load(self) -> None:
        harnesses, runtimes = await asyncio.gather(*map(self._list, Kind))
        managed = set(map(managed_runtime_name, harnesses.targets))
        own = [runtime for runtime in runtimes.targets if runtime.name not in managed]
        self.listings = {Kind.HARNESS: harnesses, Kind.RUNTIME: Listing(own, runtimes.failure)}
        self._on_change()

    async def _list(self, kind: Kind) -> Listing:
        try:
            aws = await self._gateway.aws()
            self.region = self.region or await aws.default_region(self.profile)
            if not self.region:
                return Listing(failure=NO_REGION)
            targets = await aws.list_targets(self.profile, self.region, kind)
        except FailureError as error:
            return Listing(self.listings[kind].targets, error.failure)
        return Listing(sorted(targets, key=lambda target: target.name.casefold()))

    async def unfold(self, arn: Arn) -> None:
        """List a target's endpoints once the targets are listed, and again after each reload."""
        self._unfolded.add(arn)
        if not any(listing.loading for listing in self.listings.values()):
            await self.endpoints(arn)
            self._on_change()

    async def endpoints(self, arn: Arn) -> list[str]:
        """Those besides the default, which needs no list. An ARN can name one that is not here."""
        if arn not in self.other_endpoints:
            with contextlib.suppress(FailureError):
                names = await (await self._gateway.aws()).list_endpoints(self.profile, arn)
                self.other_endpoints[arn] = sorted(set(names) - {DEFAULT_ENDPOINT})
        return self.other_endpoints.get(arn, [])

    async def look_up(
        self, name: str, kind: Kind | None, region: str | None, profile: str | None
    ) -> Arn:
        """The target with this id or name, which need not be listed here or in this region."""
        aws, profile = await self._gateway.aws(), profile or self.profile
        region = region or self.region or await aws.default_region(profile)
        if not region:
            raise FailureError(NO_REGION)
        try:
            if kind and _RESOURCE_ID.fullmatch(name):
                return await aws.arn_of(profile, region, kind, name)
            kinds = [kind] if kind else list(Kind)
            targets = [t for each in kinds for t in await aws.list_targets(profile, region, each)]
        except FailureError as error:
            if error.failure.cause is not Cause.NOT_FOUND:
                raise UserError(
                    f"Cannot look up '{printable(name)}' in {region}. {error} "
                    "An ARN needs no look-up."
                ) from error
            targets = []
        matches = [t.arn for t in targets if name in (t.name, t.arn.resource_id)]
        if len(matches) != 1:
            raise (AmbiguousNameError if matches else NotFoundError)(
                f"'{printable(name)}' is not one {kind or 'target'} of this account in {region}. "
                "Switch profile, or paste its ARN."
            )
        return matches[0]

    async def resolve(self, text: str) -> tuple[Arn, str | None]:
        """The target and qualifier that an ARN, a name or an id stands for."""
        name = trimmed(text)
        if name.lower().startswith("arn") and ":" in name:
            arn, qualifier = parse_arn(text)
            await self._gateway.refuse_managed_runtime(self.profile, arn)
            return arn, qualifier
        if any(listing.loading or listing.failure for listing in self.listings.values()):
            await self.load()
        matches = [t for t in self.targets if name in (t.name, t.arn.resource_id)] or [
            target for target in self.targets if target.name.casefold() == name.casefold()
        ]
        if len(matches) == 1:
            return matches[0].arn, None
        if matches:
            arns = " or ".join(str(target.arn) for target in matches)
            raise AmbiguousNameError(
                f"Several targets are called '{printable(name)}'. Give {arns}."
            )
        for harness in self.listings[Kind.HARNESS].targets:
            if name.partition("-")[0] == managed_runtime_name(harness):
                raise refuse_runtime_of(harness)
        for listing in self.listings.values():
            if listing.failure:
                raise UserError(
                    f"Cannot look up '{printable(name)}'. {FailureError(listing.failure)} "
                    "An ARN needs no look-up."
                ) from FailureError(listing.failure)
        raise NotFoundError(
            f"There is no harness or runtime called '{printable(name)}' in {self.region}. "
            "`agentcore-tui targets` lists them."
        )
