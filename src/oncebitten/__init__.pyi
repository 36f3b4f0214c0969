from oncebitten.api import Briefing as Briefing
from oncebitten.api import Capture as Capture
from oncebitten.api import Hint as Hint
from oncebitten.api import InputError as InputError
from oncebitten.api import Learned as Learned
from oncebitten.api import Lesson as Lesson
from oncebitten.api import Oncebitten as Oncebitten
from oncebitten.api import OncebittenError as OncebittenError
from oncebitten.api import Session as Session
from oncebitten.api import Skipped as Skipped

__version__: str
