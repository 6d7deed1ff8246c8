"""The words by which people, in many languages, speak of a credential. They are stems, in lower case."""

import re


def _stems(listed: str) -> tuple[str, ...]:
    return tuple(listed.split("|"))


PASSWORD = _stems(
    "password|passwd|passphrase|passcode|pwd|passwort|kennwort|mot de passe|mdp|phrase secrète|"
    "phrase de passe|contraseña|clave|senha|palavra-passe|wachtwoord|hasło|hasła|hasłem|heslo|"
    "lösenord|adgangskode|passord|salasana|şifre|parola|jelszó|jelszav|парол|κωδικ|パスワード|"
    "パスフレーズ|密码|密碼|口令|비밀번호|비번|암호|mật khẩu|kata sandi|סיסמ|كلمة المرور|كلمة السر|"
    "पासवर्ड|รหัสผ่าน|pass phrase|seed phrase|recovery phrase|sshpass|wachtzin|lösenfras|助记词"
)
LOGIN = _stems(
    "login|log in|logs in|sign in|signs in|sign-in|cred|pass|pw|unlock|wifi|wi-fi|wlan|zugang|anmeld|"
    "identifiant|connexion|acceso|acesso|accesso|inlog|logowan|giriş|логин|вход|ログイン|登录|账号|"
    "로그인|username|admin|ftp|-u |log on|logon|benutzer|usuario|utente|utilisateur"
)
KEY = _stems(
    "key|token|secret|bearer|recovery code|backup code|schlüssel|geheim|clé|jeton|llave|chave|segredo|"
    "chiave|segreto|sleutel|klucz|klíč|nyckel|nøgle|nøkkel|avain|anahtar|kulcs|ключ|токен|секрет|キー|"
    "トークン|シークレット|密钥|秘钥|金鑰|令牌|키|토큰|시크릿"
)
PIN = _stems("pin|门禁|门锁|puk|geheimzahl|digicode|пин|暗証|combination|keypad|key safe|lockbox")
CODE = _stems("code|kod|código|codice|koodi|код|コード|번호")
LOCK = _stems(
    "door|gate|alarm|safe|lock|access|entry|garage|voicemail|tür|tresor|porte|portail|coffre|puerta|"
    "portal|porta|portão|allarm|cancello|deur|kluis|domofon|bram|portkod|dörr|larm|kapı|двер|домофон|"
    "подъезд|сигнализ|сейф|ドア|도어|recover|recuper|récupér|wiederherstell|herstel|backup|2fa|"
    "secours|zugang|accès|acceso|acesso|cofre|cadenas|candado|schloss|lås|sejf|drzwi|замк"
)

_WHOLE = {"pass", "pw", "pwd", "mdp", "pin", "puk", "пин", "cred", "clé", "key"}
_WHOLE |= {"safe", "lock", "gate", "porte", "porta", "portal", "access", "entry"}
_ENDING = r"(?:s|en[tcz]\w*|codes?|kod\w*|pad|box|er)?(?![a-zа-я])"


def pattern(stems: tuple[str, ...]) -> re.Pattern[str]:
    """A stem that is part of many other words counts only by itself. The others count in compounds too."""
    whole = "|".join(re.escape(stem) for stem in stems if stem in _WHOLE) or "(?!)"
    others = "|".join(re.escape(stem) for stem in stems if stem not in _WHOLE)
    return re.compile(rf"(?:(?<![a-zа-я])|(?<=api))(?:{whole}){_ENDING}|{others}")
