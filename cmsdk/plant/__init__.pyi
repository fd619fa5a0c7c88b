from .database import HistoryError as HistoryError
from .history import History as History
from .records import Alarm as Alarm
from .records import Point as Point
from .service import Service as Service
