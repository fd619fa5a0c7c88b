from .figure import plot_diagnosis as plot_diagnosis
from .fleet import write_fleet_report as write_fleet_report
from .notebook import notebook_view as notebook_view
from .page import diagnosis_page as diagnosis_page
