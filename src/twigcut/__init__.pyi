from .errors import FileError as FileError
from .errors import InputError as InputError
from .errors import NotSubmodularError as NotSubmodularError
from .errors import TwigcutError as TwigcutError
from .flow import Cut as Cut
from .flow import Graph as Graph
from .flow import min_cut as min_cut
from .flow import min_cut_edges as min_cut_edges
