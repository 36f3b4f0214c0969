"""The Python API, for people who write their own agents.

Only the names that `oncebitten` itself exports are public. They need no extra, and use the
command's store, settings and redaction. Every call blocks, so from `asyncio` use
`asyncio.to_thread`. None prints or changes the working directory. Results are frozen dataclasses.
"""

from oncebitten.api.entry import Oncebitten as Oncebitten
from oncebitten.api.results import Briefing as Briefing
from oncebitten.api.results import Capture as Capture
from oncebitten.api.results import Hint as Hint
from oncebitten.api.results import Learned as Learned
from oncebitten.api.results import Lesson as Lesson
from oncebitten.api.results import Skipped as Skipped
from oncebitten.api.session import Session as Session
from oncebitten.core.errors import InputError as InputError
from oncebitten.core.errors import OncebittenError as OncebittenError
