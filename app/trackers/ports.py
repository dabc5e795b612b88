"""Serial ports, for trackers and trigger boxes alike."""

import serial
from serial.tools.list_ports import comports

from experiment_protocols.errors import PlaylabError


def open_port(port: str, baud: int, timeout_s: float) -> serial.SerialBase:
    """Opens the port for this program alone, or raises PlaylabError with the cause and the remedy."""
    try:
        return serial.serial_for_url(port, baud, timeout=timeout_s, write_timeout=1, exclusive=True)
    except (OSError, ValueError) as error:
        raise PlaylabError(f"The serial port {port} cannot be opened: {_advice(error)}") from error


def _advice(error: Exception) -> str:
    # pyserial keeps the system's error only as text on Windows and for sockets. Windows translates its words.
    text = str(error)
    if "exclusively lock" in text or "PermissionError(" in text or "busy" in text:
        return "another program is using it. Close that program."
    if "Permission denied" in text:
        return "this user may not use it. On Linux, add the user to the dialout group."
    found = ", ".join(sorted(port.device for port in comports())) or "none"
    cause = "there is no such port" if "No such file" in text or "FileNotFound" in text else text
    return f"{cause}. Check the cable and the name (ports on this computer: {found})."
