from .figure import plot_diagnosis as plot_diagnosis
from .notebook import notebook_view as notebook_view
from .page import diagnosis_page as diagnosis_page
